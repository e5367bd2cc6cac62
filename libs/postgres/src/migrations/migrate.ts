import { setTimeout as sleep } from 'node:timers/promises';
import { DataSource, type QueryRunner } from 'typeorm';
import { planOf } from './migration-plan.js';
import { type Migration, MIGRATIONS } from './migrations.js';
import { inspect, refuseNewerSchema, type SchemaStatus } from './schema-status.js';

/** The key is "a2a" in ASCII. */
const TAKE_LOCK = 'SELECT pg_advisory_xact_lock(6369889);';
/** Tried and not waited for: a statement that waits has a snapshot, and the holder's index build waits for snapshots. */
const TRY_INDEX_LOCK = 'SELECT pg_try_advisory_xact_lock(6369890) AS "isTaken"';
const INDEX_LOCK_POLL_MS = 200;
const LOCK_NOT_AVAILABLE = '55P03';

/** Changes nothing. */
export function schemaStatus(url: string): Promise<SchemaStatus> {
  return withSource(url, async (source) => {
    const { server, usesTls, applied, pending, unknown } = await inTransaction(source, (runner) =>
      inspect(runner, MIGRATIONS),
    );
    return { server, usesTls, applied, pending, unknown };
  });
}

/** Applies pending migrations, and gives their names. Nodes that start together take turns. */
export function migrate(url: string, migrations = MIGRATIONS): Promise<readonly string[]> {
  return withSource(url, async (source) => {
    const { pending, hasIndexes } = await inTransaction(source, async (runner) => {
      await runner.query(TAKE_LOCK);
      const status = await inspect(runner, migrations);
      refuseNewerSchema(status);
      const plan = planOf(status, migrations);
      for (const statement of plan.inTransaction) await runner.query(statement).catch(explainLockTimeout);
      return { pending: status.pending, hasIndexes: plan.afterwards.length > 0 };
    });
    if (hasIndexes) while (!(await tryBuildingIndexes(source, migrations))) await sleep(INDEX_LOCK_POLL_MS);
    return pending;
  });
}

/** What `migrate` would do, as a script for an administrator to review and run. */
export function migrationScript(url: string): Promise<string> {
  return withSource(url, async (source) => {
    const status = await inTransaction(source, (runner) => inspect(runner, MIGRATIONS));
    refuseNewerSchema(status);
    const plan = planOf(status, MIGRATIONS);
    return ['BEGIN;', TAKE_LOCK, ...plan.inTransaction, 'COMMIT;', ...plan.afterwards].join('\n\n');
  });
}

/** One connection holds the lock in a transaction while another builds, so that none keeps state of its own. */
function tryBuildingIndexes(source: DataSource, migrations: readonly Migration[]): Promise<boolean> {
  return inTransaction(source, async (holder) => {
    const [{ isTaken }] = (await holder.query(TRY_INDEX_LOCK)) as [{ isTaken: boolean }];
    if (!isTaken) return false;
    await holder.query('SET LOCAL idle_in_transaction_session_timeout = 0');
    const status = await inTransaction(source, (runner) => inspect(runner, migrations));
    for (const statement of planOf(status, migrations).afterwards) await source.query(statement);
    return true;
  });
}

function explainLockTimeout(error: unknown): never {
  if ((Object(error) as { code?: string }).code !== LOCK_NOT_AVAILABLE) throw error;
  throw new Error(
    'Another session, such as a backup, holds a table that a migration needs: try again when it has ended',
  );
}

function inTransaction<T>(source: DataSource, work: (runner: QueryRunner) => Promise<T>): Promise<T> {
  return source.transaction('READ COMMITTED', ({ queryRunner }) => work(queryRunner as QueryRunner));
}

async function withSource<T>(url: string, use: (source: DataSource) => Promise<T>): Promise<T> {
  // The default logger prints a failure to standard output, which is for JSON.
  const source = await new DataSource({
    type: 'postgres',
    url,
    logger: 'debug',
    connectTimeoutMS: 10_000,
  }).initialize();
  try {
    return await use(source);
  } finally {
    await source.destroy();
  }
}
