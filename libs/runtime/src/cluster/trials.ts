import type { SuspectClaim } from '../ports/duty-store.js';

/** All waiting suspects are spread over about this long, or over this many trials if those take longer. */
const MIN_ROUND_MS = 20_000;
const MIN_TRIALS_PER_ROUND = 8;
const FIRST_TRIAL_LOSSES = 2;
const MAX_TRIAL_MS = 60 * 60_000;

export interface Trial {
  /** The run has finished an operation. */
  readonly advanced: () => void;
  /** The run is over, or never began. */
  readonly end: () => void;
}

/**
 * A turn that has lost two nodes in a row may be what kills them. Such a suspect runs apart from the others until it
 * has outlived its last run, so that the next death points at one turn.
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

  begin({ taskId, losses, lastRunMs, waiting }: SuspectClaim): Trial {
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
    return {
      // Most that make progress are innocent, so in a first trial the next need not wait for them.
      advanced: losses === FIRST_TRIAL_LOSSES ? free : () => undefined,
      end() {
        clearTimeout(verdict);
        free();
      },
    };
  }
}
