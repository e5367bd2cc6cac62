import { type Claim, CLAIM_BATCH, type ClaimRequest, type DutyStore, type NodeReport } from '@a2a/runtime';
import type { ConnectionPool } from './connection-pool.js';
import { SQL } from './statements.js';

const FORGET_BATCH = 1000;

export class PostgresDutyStore implements DutyStore {
  /** @param reserved Used for nothing else, so that no load can delay a renewal. */
  constructor(
    private readonly reserved: ConnectionPool,
    private readonly shared: ConnectionPool,
    private readonly leaseMs: number,
  ) {}

  async renewLease(lease: string, report: NodeReport): Promise<void> {
    await this.reserved.query(SQL.renewLease, [lease, this.leaseMs, report]);
  }

  async endLease(lease: string): Promise<void> {
    await this.reserved.query(SQL.endLease, [lease]);
  }

  claim({ lease, tenants, room, held }: ClaimRequest): Promise<Claim[]> {
    return this.shared.query<Claim>(SQL.claimDuties, [lease, tenants, room, held, CLAIM_BATCH]);
  }

  async finishCleanup(taskId: string): Promise<void> {
    await this.shared.query(SQL.finishCleanup, [taskId]);
  }

  countQueued(atMost: number): Promise<number> {
    return this.count(SQL.countQueued, atMost);
  }

  async forgetExpired(): Promise<boolean> {
    return (await this.count(SQL.forgetExpired, FORGET_BATCH)) === FORGET_BATCH;
  }

  private async count(statement: string, limit: number): Promise<number> {
    const [row] = await this.shared.query<{ count: number }>(statement, [limit]);
    return row?.count ?? 0;
  }
}
