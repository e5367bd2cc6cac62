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
  const endsAt = Date.now() + maxMs;
  let timer: NodeJS.Timeout | undefined;

  const arm = (): void => {
    timer = setTimeout(review, Math.min(recheckMs, Math.min(expiresAt, endsAt) - Date.now()));
  };
  const review = (): void => {
    if (Date.now() >= expiresAt) {
      subscription.end(unauthenticated('The credentials have expired', true));
    } else if (Date.now() >= endsAt) {
      subscription.end(streamOverBudget(`${maxMs} ms (A2A_MAX_STREAM_MS)`));
    } else {
      arm();
      recheck().catch((error: unknown) => subscription.end(error as A2aError));
    }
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
