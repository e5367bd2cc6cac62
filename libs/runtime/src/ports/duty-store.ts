import type { MetricTotals } from './metrics.js';

/** What a node says of itself with each renewal, so that any node can show the cluster. Counts are since its start. */
export interface NodeReport extends MetricTotals {
  readonly draining: boolean;
  readonly kafka: 'up' | 'down' | 'off';
  readonly streams: number;
  readonly events: Readonly<Record<'local' | 'kafka' | 'log', number>>;
}

export interface Claim {
  readonly taskId: string;
  readonly tenant: string;
  readonly version: number;
  readonly duty: 'turn' | 'cleanup';
  /** It came from the queue, not from a lost node. */
  readonly queued: boolean;
  readonly cleanupAttempts: number;
}

export interface ClaimRequest {
  readonly lease: string;
  readonly tenants: readonly string[];
  /** How many queued turns to take. Lost turns and clean-ups are taken whatever the room. */
  readonly room: number;
  /** The tasks that this node is working on. Any other duty under its lease was dropped, and is claimed again. */
  readonly held: readonly string[];
}

/** Leases, and the duties that they cover. All times are the database's. */
export interface DutyStore {
  renewLease(lease: string, report: NodeReport): Promise<void>;
  endLease(lease: string): Promise<void>;
  claim(request: ClaimRequest): Promise<Claim[]>;
  finishCleanup(taskId: string): Promise<void>;
  countQueued(atMost: number): Promise<number>;
  /** Deletes a batch of old receipts and leases, and says whether more remain. */
  forgetExpired(): Promise<boolean>;
}
