import type { QueryRunner } from 'typeorm';
import type { Migration } from './migrations.js';

const OLDEST_SERVER = 15;

/** A node refuses to start if this table names a migration that it does not know. */
export const REQUIRED_TABLE = 'migrations';
/** It has the migrations that older nodes can restart after. */
export const COMPATIBLE_TABLE = 'compatible_migrations';

export interface SchemaStatus {
  readonly server: number;
  readonly usesTls: boolean;
  readonly applied: readonly string[];
  readonly pending: readonly string[];
  /** Applied by a later release, and not such that this one can start after them. */
  readonly unknown: readonly string[];
}

export interface Inspection extends SchemaStatus {
  readonly hasSchema: boolean;
  /** Those of the two tables above that exist. */
  readonly tables: readonly string[];
}

export async function inspect(runner: QueryRunner, migrations: readonly Migration[]): Promise<Inspection> {
  const [{ encoding, ...facts }] = (await runner.query(
    `SELECT current_setting('server_encoding') AS encoding, current_setting('server_version_num')::int / 10000 AS server,
      EXISTS (SELECT FROM pg_stat_ssl WHERE pid = pg_backend_pid() AND ssl) AS "usesTls",
      to_regnamespace('a2a') IS NOT NULL AS "hasSchema",
      ARRAY(SELECT tablename::text FROM pg_tables WHERE schemaname = 'a2a' AND tablename = ANY ($1)) AS tables`,
    [[REQUIRED_TABLE, COMPATIBLE_TABLE]],
  )) as [Omit<Inspection, 'applied' | 'pending' | 'unknown'> & { encoding: string }];
  if (encoding !== 'UTF8') throw new Error(`Its encoding is ${encoding}, and it must be UTF8`);
  if (facts.server < OLDEST_SERVER)
    throw new Error(`It is PostgreSQL ${facts.server}, and must be ${OLDEST_SERVER} or later`);
  const namesIn = async (table: string): Promise<string[]> => {
    if (!facts.tables.includes(table)) return [];
    return ((await runner.query(`SELECT name FROM a2a.${table} ORDER BY id`)) as { name: string }[]).map(
      ({ name }) => name,
    );
  };
  const required = await namesIn(REQUIRED_TABLE);
  const applied = [...required, ...(await namesIn(COMPATIBLE_TABLE))];
  const known = migrations.map(({ name }) => name);
  const pending = known.filter((name) => !applied.includes(name));
  return { ...facts, applied, pending, unknown: required.filter((name) => !known.includes(name)) };
}

export function refuseNewerSchema({ unknown }: SchemaStatus): void {
  if (unknown.length > 0)
    throw new Error(`Its schema is too new for this release, which does not know ${unknown.join(', ')}`);
}
