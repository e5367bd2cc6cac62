import type { TaskOperation } from '@a2a/protocol';
import type { Logger } from './logger.js';

export interface Telemetry {
  readonly log: Logger;
  readonly metrics: Metrics;
}

export interface MetricTotals {
  readonly requests: number;
  /** The sum of all measurements of replication lag, and their count. */
  readonly lagSeconds: number;
  readonly lagCount: number;
}

/** As far as it was known when the request ended. */
export interface RequestSubject {
  readonly operation: TaskOperation | 'ListAgents' | undefined;
  /** The label of an agent that the node knows, and never a caller's own text. */
  readonly agent: string | undefined;
}

/** What the runtime and its adapters count as it happens. Gauges are read from the status instead. */
export interface Metrics {
  readonly totals: MetricTotals;
  /** `outcome` is OK or an error's reason. For a stream, the time is until it opens. */
  request(subject: RequestSubject, outcome: string, seconds: number): void;
  commit(seconds: number): void;
  replicationLag(seconds: number): void;
  gapRepaired(): void;
  /** Told of each agent that the node runs, before any takeover. */
  serve(agent: string): void;
  takeover(agent: string, outcome: 'resumed' | 'failed'): void;
  denial(stage: 'authentication' | 'authorization'): void;
  webhook(outcome: 'accepted' | 'failed'): void;
}
