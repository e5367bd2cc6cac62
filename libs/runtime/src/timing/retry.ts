import { setTimeout as sleep } from 'node:timers/promises';
import { StoreUnavailable } from '../ports/task-store.js';

export function backOff(failures: number): Promise<void> {
  return sleep(Math.min(10 * 2 ** failures, 250) * (0.5 + Math.random() / 2));
}

/** Rides out a database outage for as long as the result is still wanted. */
export async function untilStoreAnswers<T>(action: () => Promise<T>, isWanted: () => boolean): Promise<T> {
  for (let failures = 0; ; failures++) {
    try {
      return await action();
    } catch (error) {
      if (!(error instanceof StoreUnavailable) || !isWanted()) throw error;
      await backOff(failures);
    }
  }
}
