import { inspect, types } from 'node:util';
import { AgentMisuse } from './content.js';

const DAY_MS = 86_400_000;
const MAX_MS = 36_500 * DAY_MS;
/** As a duration it would be over 30 years. */
const LEAST_TIMESTAMP = 1e12;
const UNITS: readonly (readonly [RegExp, number])[] = [
  [/^(?:ms|msecs?|milliseconds?)$/, 1],
  [/^(?:s|secs?|seconds?)$/, 1000],
  [/^(?:m|mins?|minutes?)$/, 60_000],
  [/^(?:h|hrs?|hours?)$/, 3_600_000],
  [/^(?:d|days?)$/, DAY_MS],
  [/^(?:w|weeks?)$/, 7 * DAY_MS],
];
const TERM = /(\d+\.\d+|\.\d+|\d+)\s*([a-z]+)\s*/gi;
const MAX_TEXT_LENGTH = 100;
/** Without a zone, nodes could disagree on what it means. */
const INSTANT = /^\d{4}-\d\d-\d\dT[\d:.]+(?:Z|[+-]\d\d:\d\d)$/;

/** In milliseconds, or undefined if it is no duration. */
export function parseDuration(value: unknown): number | undefined {
  if (typeof value === 'number' && value >= LEAST_TIMESTAMP) return undefined;
  const ms = typeof value === 'string' ? parseText(value.trim()) : value;
  return typeof ms === 'number' && ms >= 0 && ms <= MAX_MS ? ms : undefined;
}

/** `what` begins the error's sentence. */
export function toMilliseconds(value: unknown, what: string): number {
  const ms = parseDuration(value);
  if (ms !== undefined) return ms;
  if (typeof value === 'number' && Number.isFinite(value) && value >= LEAST_TIMESTAMP)
    throw new AgentMisuse(
      `${what} is ${value}, which looks like a time and not a duration. A sleep takes a time as a Date`,
    );
  if (types.isDate(value))
    throw new AgentMisuse(
      `${what} is ${inspect(value)}. Only a sleep takes a Date, which must be valid and within 100 years`,
    );
  throw new AgentMisuse(
    `${what} is ${inspect(value, { maxStringLength: MAX_TEXT_LENGTH })}, which is not a duration: give milliseconds, or a text such as "90s", "5m", "1h" or "3d", from 0 to 100 years`,
  );
}

export function toOptionalMilliseconds(value: unknown, what: string): number | undefined {
  return value === undefined ? undefined : toMilliseconds(value, what);
}

/** The time that a Date names, or the text that a step's result has made of one. */
export function parseInstant(value: unknown): number | undefined {
  const isText = typeof value === 'string' && INSTANT.test(value);
  const time = types.isDate(value) ? value.getTime() : isText ? Date.parse(value) : NaN;
  return time < Date.now() + MAX_MS ? Math.max(time, 0) : undefined;
}

function parseText(text: string): number | undefined {
  if (text === '' || text.length > MAX_TEXT_LENGTH || text.replace(TERM, '') !== '') return undefined;
  let ms = 0;
  for (const [, count = '', unit = ''] of text.matchAll(TERM)) {
    // A capital M means months to some and minutes to others.
    const [, unitMs = NaN] = (unit !== 'M' && UNITS.find(([names]) => names.test(unit.toLowerCase()))) || [];
    ms += Number(count) * unitMs;
  }
  return ms;
}
