import type { Migration } from './migrations.js';
import { COMPATIBLE_TABLE, type Inspection, REQUIRED_TABLE } from './schema-status.js';

/** Every node queues behind a migration that waits for a table. This is longer than autovacuum takes to give way. */
const LIMIT_WAITING = "SET LOCAL lock_timeout = '2s';";

export interface MigrationPlan {
  readonly inTransaction: readonly string[];
  /** Each on its own, as CONCURRENTLY demands. */
  readonly afterwards: readonly string[];
}

/** The statements that bring the schema up to date. */
export function planOf(
  { pending, applied, hasSchema, tables }: Inspection,
  migrations: readonly Migration[],
): MigrationPlan {
  if (pending.length === 0) return { inTransaction: [], afterwards: [] };
  const inTransaction = [LIMIT_WAITING];
  const afterwards: string[] = [];
  // IF NOT EXISTS would still need the right to create schemas.
  if (!hasSchema) inTransaction.push('CREATE SCHEMA a2a;');
  for (const table of [REQUIRED_TABLE, COMPATIBLE_TABLE].filter((name) => !tables.includes(name))) {
    inTransaction.push(
      `CREATE TABLE a2a.${table} (id serial PRIMARY KEY, "timestamp" bigint NOT NULL, name varchar NOT NULL);`,
    );
  }
  const isInUse = applied.length > 0;
  for (const migration of migrations.filter(({ name }) => pending.includes(name))) {
    if (isInUse && migration.olderNodes === 'nothing') inTransaction.push(requireNoNodes(migration));
    if ('sql' in migration) inTransaction.push(migration.sql, recordOf(migration));
    else if (isInUse)
      afterwards.push(...Object.entries(migration.indexes).flatMap(buildBesideWrites), recordOf(migration));
    else inTransaction.push(...Object.entries(migration.indexes).map(buildAtOnce), recordOf(migration));
  }
  return { inTransaction, afterwards };
}

function recordOf({ name, olderNodes = 'restart' }: Migration): string {
  const table = olderNodes === 'restart' ? COMPATIBLE_TABLE : REQUIRED_TABLE;
  return `INSERT INTO a2a.${table} ("timestamp", name) VALUES (extract(epoch FROM now()) * 1000, '${name}');`;
}

function requireNoNodes({ name }: Migration): string {
  return `DO $$ BEGIN
  IF EXISTS (SELECT FROM a2a.leases WHERE renewed_at + duration > now()) THEN
    RAISE 'Older nodes cannot run beside the migration ${name}: stop every node first';
  END IF;
END $$;`;
}

function buildAtOnce([name, definition]: [string, string]): string {
  return `CREATE INDEX ${name} ON ${definition};`;
}

/** A build that was cut off leaves an invalid index of the same name. */
function buildBesideWrites([name, definition]: [string, string]): string[] {
  return [`DROP INDEX CONCURRENTLY IF EXISTS a2a.${name};`, `CREATE INDEX CONCURRENTLY ${name} ON ${definition};`];
}
