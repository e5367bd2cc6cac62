import type { DutyStore } from '../ports/duty-store.js';
import type { Logger } from '../ports/logger.js';
import { Repeater } from '../timing/repeater.js';
import type { Callees } from './callees.js';

export const ABANDONED = 'The task that called this one no longer waits for it.';

const TURNS_AT_ONCE = 20;
const CANCELS_AT_ONCE = 4;
/** The scheduler wakes it whenever there is something to do. */
const IDLE_MS = 60 * 60_000;

export interface CascadeServices {
  readonly agentKeys: readonly string[];
  readonly duties: Pick<DutyStore, 'findAbandoned' | 'finishAbandoned'>;
  readonly callees: () => Pick<Callees, 'cancel'>;
  readonly log: Logger;
}

/** Cancels the callees of turns that have ended. Each such cancel ends a turn, and so reaches its callees in turn. */
export function abandonedCalls({ agentKeys, duties, callees, log }: CascadeServices): Repeater {
  const cancelAll = async (): Promise<void> => {
    const turns = await duties.findAbandoned(agentKeys, TURNS_AT_ONCE);
    if (turns.length === 0) return;
    const left = turns.flatMap(({ calleeIds }) => calleeIds).values();
    const cancelNext = async (): Promise<void> => {
      for (const taskId of left) await callees().cancel(taskId, ABANDONED);
    };
    await Promise.all(Array.from({ length: CANCELS_AT_ONCE }, cancelNext));
    await duties.finishAbandoned(turns);
    if (turns.length === TURNS_AT_ONCE) repeater.wake();
  };
  const repeater = new Repeater(cancelAll, () => IDLE_MS, log);
  return repeater;
}
