import { A2aError, unauthenticated } from '@a2a/protocol';
import type { Subscription } from '../live/subscription.js';

export interface Terms {
  readonly expiresAt: number;
  readonly maxMs: number;
  readonly recheckMs: number;
  /** Rejects with an A2aError if the caller may no longer read the task, or if that cannot be checked. */
  readonly recheck: () => Promise<void>;
}

/** A subscription outlasts the check that let it in, so it is ended when credentials, access or its time run out. */
export function supervise(subscription: Subscription, { expiresAt, maxMs, recheckMs, recheck }: Terms): void {
  const endsAt = Math.min(expiresAt, Date.now() + maxMs);
  let timer: NodeJS.Timeout | undefined;

  const runOut = (): void => {
    subscription.end(
      endsAt === expiresAt
        ? unauthenticated('The credentials have expired', true)
        : streamOverBudget(`${maxMs} ms (A2A_MAX_STREAM_MS)`),
    );
  };
  const arm = (): void => {
    const leftMs = Math.max(0, endsAt - Date.now());
    // A timer can fire just before the clock shows its time, so its purpose is settled now.
    timer = leftMs > recheckMs ? setTimeout(review, recheckMs) : setTimeout(runOut, leftMs);
  };
  const review = (): void => {
    arm();
    recheck().catch((error: unknown) => {
      // A check that overlaps the expiry is refused because of it.
      if (Date.now() >= endsAt) runOut();
      else subscription.end(error as A2aError);
    });
  };

  arm();
  subscription.onClose(() => clearTimeout(timer));
}

export function streamOverBudget(budget: string): A2aError {
  return new A2aError(
    'LIMIT_EXCEEDED',
    `The stream has used its budget of ${budget}. The task goes on: subscribe again`,
  );
}
