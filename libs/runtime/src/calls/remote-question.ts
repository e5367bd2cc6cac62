import type { RemoteAgent } from '../agent/agent.js';
import type { Timers } from '../timing/clock.js';
import type { TraceHeaders } from '../tracing.js';
import type { Callees, CallingTurn, Followed } from './callees.js';

const MIN_PAUSE_MS = 1000;
const MAX_PAUSE_MS = 60 * 60_000;
/** The task that stands for the remote one passes on no answer to a question that has gone, and catches up. */
const CATCH_UP = [{ text: 'The question was withdrawn.' }];

export interface QuestionWatchParts {
  readonly from: CallingTurn;
  readonly callees: Pick<Callees, 'answer'>;
  readonly timers: Timers;
  readonly trace: () => TraceHeaders;
}

/**
 * Nothing watches a remote task while it asks, and it may stop asking. So its caller looks, less often as the question
 * grows older. `planned` is told the time of each look, by which the turn must be awake. Gives what stops it.
 */
export function watchRemoteQuestion(
  { from, callees, timers, trace }: QuestionWatchParts,
  { remote }: RemoteAgent,
  { callee, task }: Followed,
  planned: (lookAt: number) => void,
): () => void {
  const { clock } = timers;
  const { caller, agent } = from;
  const [asking, asOf] = [task.view({ historyLength: 0, artifacts: false }), task.version];
  const ageMs = (): number => clock.now - Date.parse(asking.status.timestamp);
  let stopTimer: (() => void) | undefined;
  let isStopped = false;

  const plan = (pauseMs: number): void => {
    if (isStopped) return;
    const lookAt = clock.after(pauseMs);
    planned(lookAt);
    stopTimer = timers.at(lookAt, () => {
      // A look that fails is as good as one that finds the question still open.
      const next = (): void => plan(Math.min(Math.max(ageMs() / 4, MIN_PAUSE_MS), MAX_PAUSE_MS));
      look().then(next, next);
    });
  };
  const look = async (): Promise<void> => {
    if (await remote.stillAsks(asking, { caller, tenant: agent.tenant })) return;
    await callees.answer(from, callee, { parts: CATCH_UP, caller, asOf, trace: trace() });
  };
  plan(Math.max(MIN_PAUSE_MS - ageMs(), 0));
  return () => {
    isStopped = true;
    stopTimer?.();
  };
}
