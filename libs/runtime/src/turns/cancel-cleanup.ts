import { TaskProjection } from '@a2a/protocol';
import type { HostedAgent } from '../agent/hosted-agent.js';
import type { DutyStore } from '../ports/duty-store.js';
import type { Logger } from '../ports/logger.js';
import type { TaskStore } from '../ports/task-store.js';
import { withDeadline } from '../timing/deadline.js';
import { untilStoreAnswers } from '../timing/retry.js';
import { baseContext, turnLogger } from './turn-context.js';
import { TurnPlan, withNotes } from './turn-plan.js';

const CLEANUP_TIMEOUT_MS = 60_000;

interface CleanupServices {
  readonly store: TaskStore;
  readonly duties: DutyStore;
  readonly log: Logger;
}

/** Calls `onCancel`, then marks the duty done. If the node dies between the two, another calls it again. */
export async function cleanUpAfterCancel(
  taskId: string,
  { executor, tenant }: HostedAgent,
  { store, duties, log }: CleanupServices,
  isWanted: () => boolean,
): Promise<void> {
  if (executor.onCancel) {
    const events = withNotes(await untilStoreAnswers(() => store.readWithNotes(taskId), isWanted));
    const plan = new TurnPlan(events);
    const task = TaskProjection.of(events.map(({ event }) => event)).view({ historyLength: Infinity });
    const ctx = { ...baseContext(plan, tenant, turnLogger(log, plan)), task };
    try {
      const timedOut = (): Error => new Error(`It took longer than ${CLEANUP_TIMEOUT_MS} ms`);
      await withDeadline(Promise.resolve(executor.onCancel(ctx)), CLEANUP_TIMEOUT_MS, timedOut);
    } catch (error) {
      ctx.log.error({ err: error }, 'onCancel failed');
    }
  }
  await untilStoreAnswers(() => duties.finishCleanup(taskId), isWanted);
}
