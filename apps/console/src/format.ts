import type { Divergence, TaskState } from '@a2a/protocol';

export type Tone = 'plain' | 'busy' | 'good' | 'warn' | 'bad';

export const STATES: Readonly<Record<TaskState, { readonly label: string; readonly tone: Tone }>> = {
  TASK_STATE_SUBMITTED: { label: 'submitted', tone: 'plain' },
  TASK_STATE_WORKING: { label: 'working', tone: 'busy' },
  TASK_STATE_INPUT_REQUIRED: { label: 'input required', tone: 'warn' },
  TASK_STATE_AUTH_REQUIRED: { label: 'auth required', tone: 'warn' },
  TASK_STATE_COMPLETED: { label: 'completed', tone: 'good' },
  TASK_STATE_FAILED: { label: 'failed', tone: 'bad' },
  TASK_STATE_CANCELED: { label: 'canceled', tone: 'plain' },
  TASK_STATE_REJECTED: { label: 'rejected', tone: 'bad' },
};

const CLOCK = { hour: '2-digit', minute: '2-digit', second: '2-digit', hourCycle: 'h23' } as const;
const TODAY = new Intl.DateTimeFormat(undefined, CLOCK);
const DATE = { year: 'numeric', month: 'short', day: 'numeric' } as const;
const DAY = new Intl.DateTimeFormat(undefined, DATE);
const ANOTHER_DAY = new Intl.DateTimeFormat(undefined, { ...DATE, ...CLOCK });
const PRECISE = new Intl.DateTimeFormat(undefined, { ...CLOCK, fractionalSecondDigits: 3 });

export function formatTime(at: Date): string {
  return (at.toDateString() === new Date().toDateString() ? TODAY : ANOTHER_DAY).format(at);
}

export function formatDay(at: number): string {
  return DAY.format(at);
}

export function formatInstant(at: number): string {
  return PRECISE.format(at);
}

export function formatNumber(value: number): string {
  return value.toLocaleString(undefined, { maximumFractionDigits: value < 10 ? 1 : 0 });
}

export function formatDuration(ms: number): string {
  if (ms < 1000) return `${formatNumber(ms)} ms`;
  if (ms < 120_000) return `${formatNumber(ms / 1000)} s`;
  return ms < 7_200_000 ? `${formatNumber(ms / 60_000)} min` : `${formatNumber(ms / 3_600_000)} h`;
}

export function plural(count: number, noun: string): string {
  return `${formatNumber(count)} ${noun}${count === 1 ? '' : 's'}`;
}

/** The name of a tenant or an agent, or an address. */
export function nameOrDefault(name: string): string {
  return name || '(default)';
}

export function formatDivergence({ expected, asked }: Divergence): string {
  return `expected step “${expected}”, but the agent ${asked === undefined ? 'ended its turn' : `asked for “${asked}”`}`;
}

const WAITS = { sleep: 'a timer', ask: 'an answer', call: 'a callee', retry: 'a retry' };

export function formatWaits(kinds: readonly (keyof typeof WAITS)[]): string {
  return kinds.length > 0 ? `for ${kinds.map((kind) => WAITS[kind]).join(' and ')}` : 'for a node';
}
