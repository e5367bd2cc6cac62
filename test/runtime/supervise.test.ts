import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { supervise } from '../../libs/runtime/src/gate/supervise.js';

const EXPIRED = 'The credentials have expired';
const REFUSED = 'The credentials were not accepted';
const YEAR_MS = 365 * 86_400_000;

beforeEach(() => vi.useFakeTimers({ now: 0 }));
afterEach(() => vi.useRealTimers());

function supervised(terms) {
  const seen = { checks: 0, ending: undefined };
  let close;
  const subscription = {
    onClose: (closer) => (close = closer),
    end({ message }) {
      seen.ending ??= message;
      close();
    },
  };
  const recheck = async () => {
    seen.checks++;
    await terms.recheck?.();
  };
  supervise(subscription, { expiresAt: Infinity, maxMs: Infinity, recheckMs: 1000, ...terms, recheck });
  return seen;
}

test.each([
  [{ expiresAt: 2500, maxMs: 9000 }, EXPIRED],
  [{ expiresAt: 9000, maxMs: 2500 }, expect.stringContaining('2500 ms (A2A_MAX_STREAM_MS)')],
])('with %o a subscription ends on time and is not checked again, though timers fire early', async (terms, ending) => {
  const seen = supervised(terms);
  await vi.advanceTimersByTimeAsync(2499);
  expect(seen).toEqual({ checks: 2, ending: undefined });
  vi.setSystemTime(2498);
  await vi.advanceTimersByTimeAsync(1);
  expect(seen).toEqual({ checks: 2, ending });
});

test.each([
  ['before', 999, REFUSED],
  ['after', 1001, EXPIRED],
])('a check that is refused %s the credentials expire gives the right cause', async (_when, refusedAt, ending) => {
  const recheck = () => {
    vi.setSystemTime(refusedAt);
    throw new Error(REFUSED);
  };
  const seen = supervised({ expiresAt: 1000, recheckMs: 990, recheck });
  await vi.advanceTimersByTimeAsync(990);
  expect(seen).toEqual({ checks: 1, ending });
});

test('credentials that last longer than a timer can wait do not end a subscription', async () => {
  const seen = supervised({ expiresAt: YEAR_MS });
  await vi.advanceTimersByTimeAsync(3000);
  expect(seen).toEqual({ checks: 3, ending: undefined });
});
