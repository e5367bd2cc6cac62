import type { Prunable, RetentionStore, Snapshot } from '@a2a/runtime';
import type { ConnectionPool } from './connection-pool.js';
import { RETENTION_SQL } from './statements.js';

const BATCH = 200;

export class PostgresRetentionStore implements RetentionStore {
  constructor(private readonly pool: ConnectionPool) {}

  async isKeeper(lease: string): Promise<boolean> {
    const [row] = await this.pool.query<{ isKeeper: boolean | null }>(RETENTION_SQL.isKeeper, [lease]);
    return row?.isKeeper === true;
  }

  findUnpruned(ageMs: number): Promise<Prunable[]> {
    return this.pool.query<Prunable>(RETENTION_SQL.findUnpruned, [ageMs, BATCH]);
  }

  async prune(snapshots: readonly Snapshot[]): Promise<void> {
    await this.pool.query(
      RETENTION_SQL.pruneLogs,
      columnsOf(snapshots, ({ json }) => json),
    );
  }

  findOldCheckpoints(ageMs: number): Promise<Prunable[]> {
    return this.pool.query<Prunable>(RETENTION_SQL.findOldCheckpoints, [ageMs, BATCH]);
  }

  async pruneBehind(snapshots: readonly Snapshot[]): Promise<void> {
    const linesOf = ({ turn, json }: Snapshot): string => `${JSON.stringify({ turn: { number: turn } })}\n${json}`;
    await this.pool.query(RETENTION_SQL.pruneBehind, columnsOf(snapshots, linesOf));
  }

  async deleteFinished(ageMs: number | undefined): Promise<number> {
    const [row] = await this.pool.query<{ count: number }>(RETENTION_SQL.deleteTasks, [ageMs, BATCH]);
    return row?.count ?? 0;
  }

  async deleteMemories(ageMs: number): Promise<number> {
    const [row] = await this.pool.query<{ count: number }>(RETENTION_SQL.deleteMemories, [ageMs, BATCH]);
    return row?.count ?? 0;
  }
}

function columnsOf(snapshots: readonly Snapshot[], linesOf: (snapshot: Snapshot) => string): unknown[] {
  return [snapshots.map(({ taskId }) => taskId), snapshots.map(({ version }) => version), snapshots.map(linesOf)];
}
