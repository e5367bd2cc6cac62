import { type Database, type Entities, openDatabase } from '@a2a/postgres';
import { messageOf } from '@a2a/protocol';
import { AesGcmCipher } from '@a2a/push';
import { secureDatabaseUrl } from './secure-connections.js';
import type { Settings } from './settings/schema.js';

export async function connect(
  { databaseUrl, leaseMs, databasePoolSize }: Settings,
  entities?: Entities,
): Promise<Database> {
  try {
    const url = secureDatabaseUrl(databaseUrl, process.env);
    return await openDatabase({ url, leaseMs, poolSize: databasePoolSize, entities });
  } catch (error) {
    const cause = messageOf(error);
    const advice = /SSL|certificate/.test(cause)
      ? '. Add sslrootcert=FILE to the URL for its CA, or sslmode=disable for plaintext'
      : '';
    // eslint-disable-next-line preserve-caught-error -- the error for a malformed URL holds its password
    throw new Error(`Cannot use the database at A2A_DATABASE_URL: ${cause}${advice}`);
  }
}

export function cipherOf({ encryptionKeys: [sealing, ...older] }: Settings): AesGcmCipher | undefined {
  return sealing && new AesGcmCipher([sealing, ...older]);
}
