export interface SealedPushConfig {
  readonly taskId: string;
  readonly id: string;
  readonly sealed: Buffer;
}

export interface PushNotificationConfigStore {
  /** Replaces a config with the same id. */
  save(config: SealedPushConfig): Promise<void>;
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
