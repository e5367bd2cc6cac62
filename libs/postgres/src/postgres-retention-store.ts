import type { RetentionStore, Snapshot, TaskHead } from '@a2a/runtime';
import type { ConnectionPool } from './connection-pool.js';
import { RETENTION_SQL, SQL } from './statements.js';

const BATCH = 200;

export class PostgresRetentionStore implements RetentionStore {
  constructor(private readonly pool: ConnectionPool) {}

  async isKeeper(lease: string): Promise<boolean> {
    const [row] = await this.pool.query<{ isKeeper: boolean | null }>(RETENTION_SQL.isKeeper, [lease]);
    return row?.isKeeper === true;
  }

  async findUnpruned(ageMs: number): Promise<TaskHead[]> {
    const rows = await this.pool.query<{ id: string }>(RETENTION_SQL.findUnpruned, [ageMs, BATCH]);
    return rows.length > 0 ? this.pool.query<TaskHead>(SQL.findHeads, [rows.map(({ id }) => id)]) : [];
  }

  async prune(snapshots: readonly Snapshot[]): Promise<void> {
    const columns = (['taskId', 'version', 'json'] as const).map((name) => snapshots.map((snapshot) => snapshot[name]));
    await this.pool.query(RETENTION_SQL.pruneLogs, columns);
  }

  async deleteFinished(ageMs: number | undefined): Promise<number> {
    const [row] = await this.pool.query<{ count: number }>(RETENTION_SQL.deleteTasks, [ageMs, BATCH]);
    return row?.count ?? 0;
  }
}
