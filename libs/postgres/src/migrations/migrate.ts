import { DataSource, MigrationExecutor, type QueryRunner } from 'typeorm';
import { MIGRATIONS } from './migrations.js';

/** "a2a" in ASCII. */
const MIGRATION_LOCK = 0x613261;

/** Applies pending migrations in one transaction. Nodes that start together take turns. */
export async function migrate(url: string): Promise<void> {
  const source = new DataSource({
    type: 'postgres',
    url,
    schema: 'a2a',
    migrations: MIGRATIONS,
    connectTimeoutMS: 10_000,
  });
  await source.initialize();
  try {
    await source.transaction('READ COMMITTED', async ({ queryRunner }) => {
      const runner = queryRunner as QueryRunner;
      await runner.query('SELECT pg_advisory_xact_lock($1)', [MIGRATION_LOCK]);
      await prepareSchema(runner);
      const executor = new MigrationExecutor(source, runner);
      executor.transaction = 'none';
      await executor.executePendingMigrations();
    });
  } finally {
    await source.destroy();
  }
}

async function prepareSchema(runner: QueryRunner): Promise<void> {
  const [{ encoding, hasSchema }] = (await runner.query(
    `SELECT current_setting('server_encoding') AS encoding, to_regnamespace('a2a') IS NOT NULL AS "hasSchema"`,
  )) as [{ encoding: string; hasSchema: boolean }];
  if (encoding !== 'UTF8') throw new Error(`The database's encoding is ${encoding}, and it must be UTF8`);
  // IF NOT EXISTS would still need the right to create schemas.
  if (!hasSchema) await runner.query('CREATE SCHEMA a2a');
}
