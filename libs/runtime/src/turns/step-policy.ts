import type { RetryOptions, StepOptions } from '../agent/agent.js';
import { AgentMisuse } from '../agent/content.js';
import { parseDuration, parseInstant, toMilliseconds, toOptionalMilliseconds } from '../agent/duration.js';
import { checkFunction, checkOptions } from '../agent/options.js';
import { UnstorableValue } from '../journal/stored-result.js';

const DEFAULT_ATTEMPTS = 3;
const DEFAULT_DELAY_MS = 1000;
const DEFAULT_MAX_DELAY_MS = 60_000;
/** A run is not dropped for a delay up to this, since it may hold a lock or a place in a queue that it would never give back. */
export const MAX_HELD_DELAY_MS = DEFAULT_MAX_DELAY_MS;

export interface StepPolicy {
  readonly timeoutMs?: number | undefined;
  /** How long to wait after this attempt's error, or undefined to let the step fail. */
  readonly delayAfter?: (error: unknown, attempt: number, now: number) => number | undefined;
}

const ONE_ATTEMPT: StepPolicy = {};

export function stepPolicy(name: string, options: StepOptions | undefined): StepPolicy {
  if (options === undefined) return ONE_ATTEMPT;
  const whose = `step "${name}"`;
  const { retry, timeout } = checkOptions(options, ['retry', 'timeout'], `The options of ${whose}`);
  const timeoutMs = toOptionalMilliseconds(timeout, `The timeout of ${whose}`);
  return retry === undefined ? { timeoutMs } : { timeoutMs, delayAfter: backOffOf(retry, whose) };
}

function backOffOf(retry: RetryOptions, whose: string): NonNullable<StepPolicy['delayAfter']> {
  const known = ['attempts', 'delay', 'maxDelay', 'when'] as const;
  const { attempts = DEFAULT_ATTEMPTS, delay, maxDelay, when } = checkOptions(retry, known, `The retry of ${whose}`);
  if (!(attempts >= 1 && (Number.isInteger(attempts) || attempts === Infinity)))
    throw new AgentMisuse(`retry.attempts of ${whose} must be a whole number of at least 1`);
  if (when !== undefined) checkFunction(when, `retry.when of ${whose}`);
  const firstMs = toMilliseconds(delay ?? DEFAULT_DELAY_MS, `retry.delay of ${whose}`);
  const maxMs = toMilliseconds(maxDelay ?? Math.max(firstMs, DEFAULT_MAX_DELAY_MS), `retry.maxDelay of ${whose}`);
  return (error, attempt, now) => {
    // The work was done, and would give the same again.
    if (attempt >= attempts || error instanceof UnstorableValue) return undefined;
    const isWorthIt: unknown = when ? when(error as Error & Record<string, unknown>) : true;
    if (isWorthIt instanceof Promise) throw new AgentMisuse(`retry.when of ${whose} must not be async`);
    if (!isWorthIt) return undefined;
    // The jitter only adds, so that `delay` is the least that a service is given to recover.
    const backOff = Math.min(firstMs * 2 ** Math.min(attempt - 1, 50) * (1 + Math.random() / 4), maxMs);
    return retryAfterOf(error, now) ?? backOff;
  };
}

/** A duration, a time, or the text of a Retry-After header, whose number is seconds. */
function retryAfterOf(error: unknown, now: number): number | undefined {
  const { retryAfter } = Object(error) as { retryAfter?: unknown };
  const text = typeof retryAfter === 'string' ? retryAfter.trim() : '';
  const time = parseInstant(text.endsWith(' GMT') ? new Date(text) : retryAfter);
  if (time !== undefined) return Math.max(time - now, 0);
  return parseDuration(/^[\d.]+$/.test(text) ? `${text}s` : retryAfter);
}
