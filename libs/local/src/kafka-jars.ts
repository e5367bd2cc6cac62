import { spawnSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { existsSync, readFileSync } from 'node:fs';
import { mkdir, mkdtemp, rename, rm, writeFile } from 'node:fs/promises';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { Child } from './child.js';

const OLDEST_JAVA = 17;
const COPY_DEPENDENCIES = 'org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies';

const POM = readFileSync(new URL('kafka-pom.xml', import.meta.url));
const CACHE = join(process.env.XDG_CACHE_HOME ?? join(homedir(), '.cache'), 'a2a-cluster');
const JARS = join(CACHE, `kafka-${createHash('sha256').update(POM).digest('hex').slice(0, 12)}`);

/** What this machine lacks to run a broker, if anything. */
export function missingForKafka(): string | undefined {
  const java = spawnSync('java', ['--version'], { encoding: 'utf8' });
  if (java.status !== 0 || Number(/\d+/.exec(java.stdout)?.[0]) < OLDEST_JAVA) return `Java ${OLDEST_JAVA} or later`;
  return existsSync(JARS) || spawnSync('mvn', ['--version']).status === 0 ? undefined : 'Maven';
}

/** The broker's class path. The first call on a machine fetches it through Maven. */
export async function kafkaClassPath(): Promise<string> {
  if (!existsSync(JARS)) await fetchJars();
  return join(JARS, '*');
}

async function fetchJars(): Promise<void> {
  await mkdir(CACHE, { recursive: true });
  const cwd = await mkdtemp(join(CACHE, 'fetching-'));
  try {
    await writeFile(join(cwd, 'pom.xml'), POM);
    await new Child('mvn', ['--batch-mode', '--quiet', COPY_DEPENDENCIES, '-DoutputDirectory=jars'], {
      cwd,
    }).succeeded();
    await rename(join(cwd, 'jars'), JARS);
  } catch (error) {
    // Another process may have fetched them meanwhile.
    if (!existsSync(JARS)) throw error;
  } finally {
    await rm(cwd, { recursive: true, force: true });
  }
}
