import { AgentMisuse } from '../agent/content.js';
import type { TaskIds } from '../log/log-entry.js';
import type { Timers } from '../timing/clock.js';
import type { Place } from '../turns/place.js';
import type { TurnLog } from '../turns/turn-log.js';
import type { TurnOperations } from '../turns/turn-operations.js';
import type { TurnOutput } from '../turns/turn-output.js';

/** What sleeps, questions and calls use of their run. */
export interface WaitParts {
  readonly ids: TaskIds;
  readonly operations: TurnOperations;
  readonly output: TurnOutput;
  readonly turnLog: TurnLog;
  readonly timers: Timers;
}

/** For what only a turn that can run again may do, and only where a re-run comes to it again. */
export function checkReplayable(method: string, { step }: Place, resumable: boolean): void {
  if (!resumable) throw new AgentMisuse(`ctx.${method} is for turns that run again: set "resumable: true"`);
  if (!step) return;
  throw new AgentMisuse(
    `ctx.${method} was called inside step "${step.operation.name}": call it before or after that step`,
  );
}
