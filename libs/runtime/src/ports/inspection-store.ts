import type { Divergence, TaskEvent, TaskState, WaitKind } from '@a2a/protocol';
import type { AgentId } from '../agent/agent-key.js';
import type { WebhookAttempt } from './delivery-store.js';
import type { NodeReport } from './duty-store.js';

/** Counts for the whole cluster, which every node reports alike. */
export interface Backlogs {
  readonly queuedTurns: number;
  readonly waitingTurns: number;
  readonly parkedTurns: number;
  readonly waitingWebhooks: number;
  readonly deadLetters: number;
}

export interface ParkedGroup extends Divergence {
  readonly turns: number;
}

export interface NodeSummary {
  readonly id: string;
  readonly state: 'live' | 'draining' | 'lost';
  readonly seenAt: Date;
  readonly startedAt: Date | null;
  /** As of `seenAt`. */
  readonly report: NodeReport | null;
  /** Under its lease. Those of a lost node are about to be taken over. */
  readonly turns: number;
  readonly oldestTurns: readonly string[];
}

export interface TaskSummary {
  readonly id: string;
  readonly tenant: string;
  readonly agent: string;
  readonly caller: string;
  readonly contextId: string;
  readonly state: TaskState;
  readonly statusAt: Date;
  readonly version: number;
  readonly finished: boolean;
  readonly hidden: boolean;
  readonly pruned: boolean;
  /** The node that holds its turn. */
  readonly node: string | null;
  readonly queued: boolean;
  /** What its turn is waiting for, if it sleeps. */
  readonly waitsFor: readonly WaitKind[] | null;
  /** Why its turn is parked, if it is. */
  readonly parkedOn: Divergence | null;
}

/** A filter that is absent matches everything. */
export interface TaskSearch {
  readonly tenant?: string | undefined;
  readonly agent?: string | undefined;
  readonly caller?: string | undefined;
  readonly contextId?: string | undefined;
  readonly state?: TaskState | undefined;
  readonly node?: string | undefined;
  readonly before?: Pick<TaskSummary, 'statusAt' | 'id'> | undefined;
  readonly limit: number;
}

/** Events that one node committed together. The first schema kept neither the node nor the time. */
export interface WrittenEvents {
  readonly first: number;
  readonly node: string | null;
  readonly at: Date | null;
  readonly events: readonly TaskEvent[];
}

export interface RecordedAttempt extends WebhookAttempt {
  readonly at: Date;
  readonly configId: string;
}

export interface WebhookSummary {
  readonly taskId: string;
  readonly configId: string;
  readonly tenant: string;
  readonly agent: string;
  readonly caller: string;
  /** How many of the log's events the receiver has yet to get past. */
  readonly behind: number;
  readonly failures: number;
  readonly lastError: string | null;
  /** When it is due, or when it was paused. */
  readonly at: Date;
  /** The node that is delivering it. */
  readonly node: string | null;
}

/** What an operator may read, across callers and tenants. It gives no notes and nothing sealed. Times are the database's. */
export interface InspectionStore {
  countBacklogs(): Promise<Backlogs>;
  /** The largest groups of turns that are parked for the same reason. */
  listParked(): Promise<ParkedGroup[]>;
  listNodes(): Promise<NodeSummary[]>;
  /** Those that have a task. */
  listAgents(): Promise<AgentId[]>;
  /** Latest status update first. `allAgents` is what `listAgents` gave. */
  searchTasks(search: TaskSearch, allAgents: readonly AgentId[]): Promise<TaskSummary[]>;
  findTask(taskId: string): Promise<TaskSummary | undefined>;
  /** A page of bounded size. */
  readWrites(taskId: string, after: number): Promise<WrittenEvents[]>;
  /** The last `limit` that were accepted and the last `limit` that were not, oldest first. */
  listAttempts(taskId: string, limit: number): Promise<RecordedAttempt[]>;
  listWebhooks(which: 'waiting' | 'dead', limit: number, offset: number): Promise<WebhookSummary[]>;
}
