import { DataSource, MigrationExecutor, type QueryRunner } from 'typeorm';
import { forTypeOrm, MIGRATIONS } from './migrations.js';

/** The key is "a2a" in ASCII. */
const TAKE_LOCK = 'SELECT pg_advisory_xact_lock(6369889)';
/** Every node queues behind a migration that waits for a table. This is longer than autovacuum takes to give way. */
const LIMIT_WAITING = "SET LOCAL lock_timeout = '2s'";
const LOCK_NOT_AVAILABLE = '55P03';
const OLDEST_SERVER = 15;

export interface SchemaStatus {
  readonly server: number;
  readonly usesTls: boolean;
  readonly applied: readonly string[];
  readonly pending: readonly string[];
  /** Applied by a later release than this one. */
  readonly unknown: readonly string[];
}

interface Inspection extends SchemaStatus {
  readonly hasSchema: boolean;
  readonly hasMigrationsTable: boolean;
}

/** Changes nothing. */
export function schemaStatus(url: string): Promise<SchemaStatus> {
  return inTransaction(url, async (runner) => {
    const { server, usesTls, applied, pending, unknown } = await inspect(runner);
    return { server, usesTls, applied, pending, unknown };
  });
}

export function refuseNewerSchema({ unknown }: SchemaStatus): void {
  if (unknown.length > 0)
    throw new Error(`Its schema is too new for this release, which does not know ${unknown.join(', ')}`);
}

/** Applies pending migrations in one transaction, and gives their names. Nodes that start together take turns. */
export function migrate(url: string): Promise<readonly string[]> {
  return inTransaction(url, async (runner) => {
    await runner.query(TAKE_LOCK);
    const status = await inspect(runner);
    refuseNewerSchema(status);
    if (status.pending.length === 0) return [];
    // IF NOT EXISTS would still need the right to create schemas.
    if (!status.hasSchema) await runner.query('CREATE SCHEMA a2a');
    const executor = new MigrationExecutor(runner.dataSource, runner);
    executor.transaction = 'none';
    await runner.query(LIMIT_WAITING);
    await executor.executePendingMigrations().catch(explainLockTimeout);
    return status.pending;
  });
}

function explainLockTimeout(error: unknown): never {
  if ((Object(error) as { code?: string }).code !== LOCK_NOT_AVAILABLE) throw error;
  throw new Error(
    'Another session, such as a backup, holds a table that a migration needs: try again when it has ended',
  );
}

/** What `migrate` would do, as a script for an administrator to review and run. */
export function migrationScript(url: string): Promise<string> {
  return inTransaction(url, async (runner) => {
    const status = await inspect(runner);
    refuseNewerSchema(status);
    const table =
      'CREATE TABLE a2a.migrations (id serial PRIMARY KEY, "timestamp" bigint NOT NULL, name varchar NOT NULL);';
    const steps = MIGRATIONS.filter(({ name }) => status.pending.includes(name)).map(
      ({ name, sql }) =>
        `${sql}\nINSERT INTO a2a.migrations ("timestamp", name) VALUES (${name.slice(-13)}, '${name}');`,
    );
    const preparation = [
      ...(status.hasSchema ? [] : ['CREATE SCHEMA a2a;']),
      ...(status.hasMigrationsTable ? [] : [table]),
    ];
    return ['BEGIN;', `${TAKE_LOCK};`, `${LIMIT_WAITING};`, ...preparation, ...steps, 'COMMIT;'].join('\n\n');
  });
}

async function inTransaction<T>(url: string, work: (runner: QueryRunner) => Promise<T>): Promise<T> {
  const migrations = MIGRATIONS.map(forTypeOrm);
  const source = await new DataSource({
    type: 'postgres',
    url,
    schema: 'a2a',
    migrations,
    // The default logger prints a failure to standard output, which is for JSON.
    logger: 'debug',
    connectTimeoutMS: 10_000,
  }).initialize();
  try {
    return await source.transaction('READ COMMITTED', ({ queryRunner }) => work(queryRunner as QueryRunner));
  } finally {
    await source.destroy();
  }
}

async function inspect(runner: QueryRunner): Promise<Inspection> {
  const [{ encoding, ...facts }] = (await runner.query(
    `SELECT current_setting('server_encoding') AS encoding, current_setting('server_version_num')::int / 10000 AS server,
      EXISTS (SELECT FROM pg_stat_ssl WHERE pid = pg_backend_pid() AND ssl) AS "usesTls",
      to_regnamespace('a2a') IS NOT NULL AS "hasSchema",
      EXISTS (SELECT FROM pg_tables WHERE schemaname = 'a2a' AND tablename = 'migrations') AS "hasMigrationsTable"`,
  )) as [Omit<Inspection, 'applied' | 'pending' | 'unknown'> & { encoding: string }];
  if (encoding !== 'UTF8') throw new Error(`Its encoding is ${encoding}, and it must be UTF8`);
  if (facts.server < OLDEST_SERVER)
    throw new Error(`It is PostgreSQL ${facts.server}, and must be ${OLDEST_SERVER} or later`);
  const rows = facts.hasMigrationsTable
    ? ((await runner.query('SELECT name FROM a2a.migrations ORDER BY id')) as { name: string }[])
    : [];
  const applied = rows.map(({ name }) => name);
  const known = MIGRATIONS.map(({ name }) => name);
  const pending = known.filter((name) => !applied.includes(name));
  return { ...facts, applied, pending, unknown: applied.filter((name) => !known.includes(name)) };
}
