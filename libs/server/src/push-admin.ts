import { type DeliveryStore, sealingContext } from '@a2a/runtime';
import type { Settings } from './settings/schema.js';
import { cipherOf, connect } from './storage.js';

export interface PushAdmin extends Pick<DeliveryStore, 'listDeadLetters' | 'retryDeadLetters'> {
  /** Gives how many configs were under an older key. */
  reencrypt(): Promise<number>;
}

/** What an operator can do to webhooks, through the database alone. */
export async function withPushAdmin<T>(settings: Settings, use: (admin: PushAdmin) => Promise<T>): Promise<T> {
  const { deliveries, close } = await connect({ ...settings, autoMigrate: false });
  try {
    return await use({
      listDeadLetters: (limit) => deliveries.listDeadLetters(limit),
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
