import type { Caller, TaskRef } from './authorization.js';
import type { SealedPushConfig } from './push-config-store.js';

/** A push config that this node has claimed. Every later call is refused once it is deleted or claimed again. */
export interface Delivery {
  readonly claim: string;
  readonly task: TaskRef;
  readonly configId: string;
  readonly caller: Caller;
  readonly receiver: string;
  /** The receiver has accepted all events up to this one. */
  readonly delivered: number;
  /** The last event of the request that is to be repeated, if one has been tried. */
  readonly rangeEnd: number | null;
  readonly failures: number;
  /** That of the task's latest turn. */
  readonly traceparent: string;
}

export interface DeliveryClaimRequest {
  readonly lease: string;
  readonly agentKeys: readonly string[];
  readonly limit: number;
  /** The claims that this node is working on. Any other under its lease was dropped, and is claimed again. */
  readonly held: readonly string[];
  readonly busyReceivers: readonly string[];
  /** By `callerKey`. */
  readonly busyCallers: readonly string[];
}

export interface WebhookAttempt {
  readonly node: string;
  /** A failure that made a dead letter is "paused". */
  readonly outcome: 'accepted' | 'failed' | 'paused';
  readonly error: string | null;
}

export interface DeliveryStore {
  /** Makes the configs of tasks with new events due, and says whether more such tasks remain. */
  markDue(): Promise<boolean>;
  claim(request: DeliveryClaimRequest): Promise<Delivery[]>;
  /** Records progress and fixes the next request's range. Gives the config as it is now, if the claim still holds. */
  beginRequest(delivery: Delivery, delivered: number, rangeEnd: number): Promise<SealedPushConfig | undefined>;
  /** Records progress and ends the claim. The config is due again if the task has gone further. */
  finish(delivery: Delivery, delivered: number): Promise<void>;
  /** Ends the claim. With no `retryInMs`, the config becomes a dead letter. */
  fail(delivery: Delivery, error: string, retryInMs: number | undefined): Promise<void>;
  /** For the task's timeline. Delivery does not depend on it. */
  recordAttempt(delivery: Delivery, attempt: WebhookAttempt): Promise<void>;
  /** Deletes a batch of dead letters older than `ageMs`. */
  expireDeadLetters(ageMs: number): Promise<void>;
  /** Gives how many were retried: all, or those of one task, or one config. */
  retryDeadLetters(taskId?: string, configId?: string): Promise<number>;
  /** Passes every config through `reseal`, which gives undefined for one that needs no change. Gives how many changed. */
  resealAll(reseal: (config: SealedPushConfig) => Buffer | undefined): Promise<number>;
}
