import type { WaitKind } from '@a2a/protocol';
import type { Scope, Standstill } from '../journal/scope.js';
import type { Clock } from '../timing/clock.js';

/** A shorter wait is cheaper to sit out than to replay the turn for. */
const MOMENT_MS = 200;
/** A wait that lost a race looks like one that is still awaited, so code that has gone on gets longer to show itself. */
const MOMENTS_IN_DOUBT = 25;

export interface Sleep {
  readonly waitsFor: WaitKind[];
  readonly wakeAt: number | undefined;
}

/** Says when a run has awaited nothing but waits for long enough to be dropped. */
export class Suspension {
  private timer: NodeJS.Timeout | undefined;
  private stillMoments = 0;
  private hasStirred = false;
  private isInDoubt = false;

  constructor(
    private readonly scope: Pick<Scope, 'hasWaits' | 'standstill'>,
    private readonly clock: Clock,
    private readonly suspend: (sleep: Sleep) => void,
  ) {}

  /** For a drain, which gives no moment. */
  get sleepNow(): Sleep | undefined {
    const { standstill } = this.scope;
    return standstill?.isCertain ? sleepOf(standstill) : undefined;
  }

  /** The scope has come to have only waits open. */
  begin(): void {
    this.stillMoments = 0;
    this.isInDoubt = false;
    this.hasStirred = false;
    this.timer = this.timer?.refresh() ?? setTimeout(() => this.look(), MOMENT_MS);
  }

  /** The agent's code has done something. */
  stir(): void {
    this.hasStirred = true;
  }

  stop(): void {
    clearTimeout(this.timer);
  }

  private look(): void {
    if (!this.scope.hasWaits) return;
    const standstill = this.hasStirred ? undefined : this.scope.standstill;
    // Code that emits while a wait is open has work of its own, and may only be slow with the next emit.
    if (this.hasStirred) this.isInDoubt = true;
    this.hasStirred = false;
    this.stillMoments = standstill ? this.stillMoments + 1 : 0;
    const sleep = standstill && sleepOf(standstill);
    const needed = standstill?.isCertain && !this.isInDoubt ? 1 : MOMENTS_IN_DOUBT;
    if (sleep && this.stillMoments >= needed && (sleep.wakeAt ?? Infinity) > this.clock.after(MOMENT_MS))
      this.suspend(sleep);
    else this.timer?.refresh();
  }
}

function sleepOf({ waits }: Standstill): Sleep {
  const wakeAt = waits.reduce((first, { until = Infinity }) => Math.min(first, until), Infinity);
  return { waitsFor: [...new Set(waits.map(({ kind }) => kind))], wakeAt: wakeAt === Infinity ? undefined : wakeAt };
}
