import { type DeliveryStore, sealingContext, type WebhookSummary } from '@a2a/runtime';
import type { Settings } from './settings/schema.js';
import { cipherOf, connect } from './storage.js';

export interface DeadLetter extends Pick<
  WebhookSummary,
  'taskId' | 'configId' | 'tenant' | 'agent' | 'caller' | 'lastError'
> {
  readonly deadAt: Date;
}

export interface PushAdmin extends Pick<DeliveryStore, 'retryDeadLetters'> {
  /** Newest first. */
  listDeadLetters(limit: number): Promise<DeadLetter[]>;
  /** Gives how many configs were under an older key. */
  reencrypt(): Promise<number>;
}

/** What an operator can do to webhooks, through the database alone. */
export async function withPushAdmin<T>(settings: Settings, use: (admin: PushAdmin) => Promise<T>): Promise<T> {
  const { deliveries, inspection, close } = await connect({ ...settings, autoMigrate: false });
  try {
    return await use({
      listDeadLetters: async (limit) => (await inspection.listWebhooks('dead', limit, 0)).map(deadLetterOf),
      retryDeadLetters: (taskId, configId) => deliveries.retryDeadLetters(taskId, configId),
      reencrypt() {
        const cipher = cipherOf(settings);
        if (!cipher) throw new Error('A2A_ENCRYPTION_KEYS is not set');
        return deliveries.resealAll((config) => cipher.reseal(config.sealed, sealingContext(config)));
      },
    });
  } finally {
    await close();
  }
}

function deadLetterOf({ taskId, configId, tenant, agent, caller, lastError, at }: WebhookSummary): DeadLetter {
  return { taskId, configId, tenant, agent, caller, lastError, deadAt: at };
}
