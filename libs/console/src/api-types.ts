// What the API answers. The page imports these types, and no code.
import type {
  AgentId,
  Backlogs,
  NodeSummary,
  RecordedAttempt,
  TaskSummary,
  WebhookSummary,
  WrittenEvents,
} from '@a2a/runtime';

export interface ClusterReply extends Backlogs {
  readonly servedBy: string;
  /** Of the agents that a client can reach on this node. */
  readonly addresses: readonly string[];
  readonly nodes: readonly NodeSummary[];
}

export interface TasksReply {
  readonly tasks: readonly TaskSummary[];
  /** The `before` of the next page. */
  readonly next: string | null;
  /** Those that have a task. */
  readonly agents: readonly AgentId[];
}

export interface TaskReply {
  /** Read after the writes, so its version says whether there are more. */
  readonly task: TaskSummary;
  readonly writes: readonly WrittenEvents[];
  /** Oldest first. */
  readonly attempts: readonly RecordedAttempt[];
  readonly mayLackAttempts: boolean;
  /** The task that an operator has made to run this one again. */
  readonly retriedAs: string | null;
}

export interface WebhooksReply {
  readonly webhooks: readonly WebhookSummary[];
  readonly hasMore: boolean;
}

export interface RetryReply {
  readonly retried: number;
}

export interface ErrorReply {
  readonly error: { readonly message: string };
}
