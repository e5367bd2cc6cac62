import type { MetricTotals } from './metrics.js';

/** What a node says of itself with each renewal, so that any node can show the cluster. Counts are since its start. */
export interface NodeReport extends MetricTotals {
  readonly draining: boolean;
  readonly kafka: 'up' | 'down' | 'off';
  readonly streams: number;
  readonly events: Readonly<Record<'local' | 'kafka' | 'log', number>>;
}

/** A node, and what it can take on. */
export interface Claimant {
  readonly lease: string;
  readonly agentKeys: readonly string[];
  /** The latest that it can read. */
  readonly journalFormat: number;
  /** A claim stops at the turn that takes its logs past this. */
  readonly maxBytes: number;
}

export interface Claim {
  readonly taskId: string;
  readonly contextId: string;
  readonly agentKey: string;
  readonly version: number;
  readonly duty: 'turn' | 'cleanup';
  readonly cleanupAttempts: number;
  readonly parkedForMs: number | null;
  /** The claim stopped at one of its limits. */
  readonly hasMore: boolean;
}

export interface SuspectClaim extends Claim {
  readonly losses: number;
  /** How long its last run had lasted when its node died. */
  readonly lastRunMs: number;
  /** How many suspects with as many losses were waiting, this one included. */
  readonly waiting: number;
}

/** A turn that has used up its attempts. */
export interface Orphan {
  readonly taskId: string;
  readonly contextId: string;
  readonly agentKey: string;
  readonly lostNode: string;
  readonly losses: number;
}

/** Leases, and the duties that they cover. A claim moves a duty to the claimant's lease. All times are the database's. */
export interface DutyStore {
  renewLease(lease: string, report: NodeReport): Promise<void>;
  endLease(lease: string): Promise<void>;
  /** Counts a loss against the turns of lost nodes, and makes them wait. Claims those that have used up their attempts. */
  releaseOrphans(claimant: Claimant, maxAttempts: number): Promise<Orphan[]>;
  /** Clean-ups that no living node has, and any duty under the claimant's own lease that it is not `busy` with. */
  claimDropped(claimant: Claimant, limit: number, busy: readonly string[]): Promise<Claim[]>;
  /** Waiting turns whose time has come, and parked ones that no node has tried since the claimant started. */
  claimDue(claimant: Claimant, limit: number): Promise<Claim[]>;
  /** Queued turns, oldest first. */
  claimReady(claimant: Claimant, limit: number): Promise<Claim[]>;
  /** One turn that has lost two nodes or more in a row. */
  claimSuspect(claimant: Claimant): Promise<SuspectClaim | undefined>;
  /** The suspect has outlived its trial. */
  acquit(taskId: string, lease: string): Promise<void>;
  finishCleanup(taskId: string): Promise<void>;
  countQueued(atMost: number): Promise<number>;
  /** Deletes a batch of old receipts, leases and published agents, and says whether more remain. */
  forgetExpired(): Promise<boolean>;
}
