import type { Caller } from './authorization.js';

export interface SealedPushConfig {
  readonly taskId: string;
  readonly id: string;
  readonly sealed: Buffer;
}

export interface NewPushConfig extends SealedPushConfig {
  /** Who registered it, and must keep read access. */
  readonly caller: Caller;
  /** A digest of the URL's origin, so that one receiver cannot take all of a node's deliveries. */
  readonly receiver: string;
}

/** Where webhooks may go. */
export interface WebhookPolicy {
  /** The reason, if this URL is refused. */
  refuse(url: URL): Promise<string | undefined>;
}

export interface PushNotificationConfigStore {
  /** A new config starts at the task's current version; one with a known id keeps its place. False at the limit. */
  save(config: NewPushConfig): Promise<boolean>;
  find(taskId: string, id: string): Promise<SealedPushConfig | undefined>;
  /** In order of id. */
  list(taskId: string, afterId: string, limit: number): Promise<SealedPushConfig[]>;
  delete(taskId: string, id: string): Promise<void>;
}

/** A sealed value opens only under the same `context`, so it cannot be moved to another row. */
export interface SecretCipher {
  seal(text: string, context: string): Buffer;
  open(sealed: Buffer, context: string): string;
}
