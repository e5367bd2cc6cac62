import {
  type Database,
  type Entities,
  migrate,
  migrationScript,
  openDatabase,
  type SchemaStatus,
  schemaStatus,
} from '@a2a/postgres';
import { messageOf } from '@a2a/protocol';
import { AesGcmCipher } from '@a2a/push';
import { secureDatabaseUrl } from './secure-connections.js';
import type { Settings } from './settings/schema.js';

export interface SchemaAdmin {
  status(): Promise<SchemaStatus>;
  /** Gives the migrations that it applied. */
  upgrade(): Promise<readonly string[]>;
  script(): Promise<string>;
}

export function connect(settings: Settings, entities?: Entities): Promise<Database> {
  const { nodeId, leaseMs, maxBlockMs, databasePoolSize: poolSize, autoMigrate } = settings;
  return withDatabaseUrl(settings, (url) =>
    openDatabase({ url, nodeId, leaseMs, maxBlockMs, poolSize, entities, autoMigrate }),
  );
}

export function schemaAdmin(settings: Settings): SchemaAdmin {
  return {
    status: () => withDatabaseUrl(settings, schemaStatus),
    upgrade: () => withDatabaseUrl(settings, migrate),
    script: () => withDatabaseUrl(settings, migrationScript),
  };
}

export function cipherOf({ encryptionKeys: [sealing, ...older] }: Settings): AesGcmCipher | undefined {
  return sealing && new AesGcmCipher([sealing, ...older]);
}

async function withDatabaseUrl<T>({ databaseUrl }: Settings, use: (url: string) => Promise<T>): Promise<T> {
  try {
    return await use(secureDatabaseUrl(databaseUrl, process.env));
  } catch (error) {
    const cause = messageOf(error);
    const advice = /SSL|certificate/.test(cause)
      ? '. Add sslrootcert=FILE to the URL for its CA, or sslmode=disable for plaintext'
      : '';
    // eslint-disable-next-line preserve-caught-error -- the error for a malformed URL holds its password
    throw new Error(`Cannot use the database at A2A_DATABASE_URL: ${cause}${advice}`);
  }
}
