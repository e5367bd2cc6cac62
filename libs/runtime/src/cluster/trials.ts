import type { SuspectClaim } from '../ports/duty-store.js';

/** All waiting suspects are spread over about this long, or over this many trials if those take longer. */
const MIN_ROUND_MS = 60_000;
const MIN_TRIALS_PER_ROUND = 8;
const MAX_TRIAL_MS = 60 * 60_000;

/**
 * A turn that has lost two nodes in a row may be what kills them. Such a suspect runs apart from the others until it
 * finishes an operation or outlives its last run, so that the next death points at one turn.
 */
export class Trials {
  private pause: NodeJS.Timeout | undefined;

  /** @param marginMs Covers what a run's age is off by: it is measured to its node's last renewal. */
  constructor(
    private readonly marginMs: number,
    private readonly acquit: (taskId: string) => void,
    private readonly onFree: () => void,
  ) {}

  get mayBegin(): boolean {
    return this.pause === undefined;
  }

  /** Gives what to call when the run has finished an operation or is over. */
  begin({ taskId, lastRunMs, waiting }: SuspectClaim): () => void {
    const trialMs = Math.min(1.5 * lastRunMs + this.marginMs, MAX_TRIAL_MS);
    // Too many to try one by one overlap, and a death then narrows them down to those that were on trial.
    const share = Math.min(1, Math.max(MIN_TRIALS_PER_ROUND, MIN_ROUND_MS / trialMs) / waiting);
    const free = (): void => {
      clearTimeout(pause);
      if (this.pause !== pause) return;
      this.pause = undefined;
      this.onFree();
    };
    const verdict = setTimeout(() => this.acquit(taskId), trialMs).unref();
    const pause = (this.pause = setTimeout(free, share * trialMs).unref());
    return () => {
      clearTimeout(verdict);
      free();
    };
  }
}
