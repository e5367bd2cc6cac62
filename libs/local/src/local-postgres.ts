import type { SpawnOptions } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { chown, cp, mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { Child } from './child.js';
import { freePort } from './free-port.js';
import { installedBinaries, packagedBinaries } from './postgres-binaries.js';

/** PostgreSQL refuses to run as root. */
const NOBODY = process.getuid?.() === 0 ? { uid: 65_534, gid: 65_534 } : undefined;

/** A private PostgreSQL server on loopback, in a temporary folder, behind a password of its own. */
export class LocalPostgres {
  private server: Child | undefined;
  private readonly password = randomBytes(18).toString('hex');

  private constructor(
    private readonly folder: string,
    readonly binaries: string,
    readonly port: number,
  ) {}

  /** Uses the machine's own server where it has one, unless `packaged`. */
  static async start({ packaged = false } = {}): Promise<LocalPostgres> {
    const installed = packaged ? undefined : installedBinaries();
    const folder = await mkdtemp(join(tmpdir(), 'a2a-postgres-'));
    const postgres = new LocalPostgres(folder, installed ?? (await reachablePackage(folder)), await freePort());
    try {
      await postgres.initialize();
      await postgres.resume();
      return postgres;
    } catch (error) {
      await postgres.remove();
      throw error;
    }
  }

  url(database = 'postgres'): string {
    return `postgres://a2a:${this.password}@127.0.0.1:${this.port}/${database}`;
  }

  async resume(): Promise<void> {
    const settings = [
      'listen_addresses=127.0.0.1',
      `port=${this.port}`,
      'unix_socket_directories=',
      'max_connections=400',
    ];
    const args = ['-D', 'data', ...settings.flatMap((setting) => ['-c', setting])];
    this.server = new Child(join(this.binaries, 'postgres'), args, this.spawnOptions, 'SIGQUIT');
    await this.server.lineWith('ready to accept connections');
  }

  /** Stops with no checkpoint, so the next start recovers from the write-ahead log. */
  async crash(): Promise<void> {
    await this.server?.stop('SIGQUIT');
  }

  async remove(): Promise<void> {
    await this.crash();
    await rm(this.folder, { recursive: true, force: true });
  }

  private get spawnOptions(): SpawnOptions {
    return { ...NOBODY, cwd: this.folder, env: { PATH: process.env.PATH, LC_ALL: 'C' } };
  }

  private async initialize(): Promise<void> {
    const passwordFile = join(this.folder, 'password');
    await writeFile(passwordFile, this.password, { mode: 0o600 });
    if (NOBODY) for (const path of [this.folder, passwordFile]) await chown(path, NOBODY.uid, NOBODY.gid);
    const args = [
      '-D',
      'data',
      '-U',
      'a2a',
      '--pwfile=password',
      '--auth=scram-sha-256',
      '--encoding=UTF8',
      '--no-sync',
    ];
    await new Child(join(this.binaries, 'initdb'), args, this.spawnOptions).succeeded();
  }
}

/** Root's packages may lie in a folder that no other user can enter. */
async function reachablePackage(folder: string): Promise<string> {
  const binaries = packagedBinaries();
  if (!NOBODY) return binaries;
  await cp(dirname(binaries), join(folder, 'server'), { recursive: true, verbatimSymlinks: true });
  return join(folder, 'server', 'bin');
}
