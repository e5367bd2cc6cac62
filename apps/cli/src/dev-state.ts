import { randomBytes } from 'node:crypto';
import { existsSync, mkdirSync, mkdtempSync, readFileSync, writeFileSync } from 'node:fs';
import { resolve } from 'node:path';

const FOLDER = '.a2a';
const FILE = `${FOLDER}/dev.json`;

/** What `dev` keeps between runs in the current folder, and where the client commands find it. */
export interface DevState {
  readonly key: string;
  readonly operatorKey: string;
  readonly encryptionKey: string;
  readonly postgresFolder: string;
  readonly urls: readonly string[];
}

export function readDevState(): DevState | undefined {
  return existsSync(FILE) ? (JSON.parse(readFileSync(FILE, 'utf8')) as DevState) : undefined;
}

export function saveDevState(urls: readonly string[]): DevState {
  mkdirSync(FOLDER, { recursive: true });
  writeFileSync(`${FOLDER}/.gitignore`, '*\n');
  const state = { ...newKeys(), ...(readDevState() ?? { postgresFolder: newPostgresFolder() }), urls };
  writeFileSync(FILE, JSON.stringify(state, null, 2), { mode: 0o600 });
  return { ...state, postgresFolder: resolve(state.postgresFolder) };
}

function newKeys(): Pick<DevState, 'key' | 'operatorKey' | 'encryptionKey'> {
  return {
    key: randomBytes(24).toString('hex'),
    operatorKey: randomBytes(24).toString('hex'),
    encryptionKey: randomBytes(32).toString('base64'),
  };
}

/** Started by root, PostgreSQL runs as a user who may not be able to enter this folder. */
function newPostgresFolder(): string {
  return process.getuid?.() === 0 ? mkdtempSync('/var/tmp/a2a-dev-') : `${FOLDER}/postgres`;
}
