import { createHash } from 'node:crypto';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { mkdir, mkdtemp, rename, rm, writeFile } from 'node:fs/promises';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { Child } from '@a2a/local';

// Outside the repository, where the linter and the formatter do not meet what is fetched.
const CACHE = join(process.env.XDG_CACHE_HOME ?? join(homedir(), '.cache'), 'a2a-cluster', 'interop');

/** The folder to run a client in: a built copy of its source, kept until the source or the commands change. */
export async function install({ folder, build }) {
  const source = fileURLToPath(new URL(folder, import.meta.url));
  if (!build) return source;
  const files = readdirSync(source, { withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map(({ name }) => [name, readFileSync(join(source, name), 'base64')]);
  const digest = createHash('sha256').update(JSON.stringify({ files, build })).digest('hex');
  const built = join(CACHE, `${folder}-${digest.slice(0, 12)}`);
  if (!existsSync(built)) await buildInto(built, files, build);
  return built;
}

/** Builds aside and then renames, so that an interrupted build is never taken for a whole one. */
async function buildInto(built, files, commands) {
  await mkdir(CACHE, { recursive: true });
  const cwd = await mkdtemp(join(CACHE, 'building-'));
  try {
    for (const [name, content] of files) await writeFile(join(cwd, name), content, 'base64');
    for (const [command, ...args] of commands) await new Child(command, args, { cwd }).succeeded();
    await rename(cwd, built);
  } catch (error) {
    // Another run may have built it meanwhile.
    if (!existsSync(built)) throw error;
  } finally {
    await rm(cwd, { recursive: true, force: true });
  }
}
