import type { RecordedAttempt } from '@a2a/runtime';
import type { Wire } from '../api.js';
import type { Row, Story } from './story.js';

const OUTCOMES = {
  accepted: { tone: 'good', title: 'Webhook accepted' },
  failed: { tone: 'warn', title: 'Webhook failed' },
  paused: { tone: 'bad', title: 'Webhook paused as a dead letter' },
} as const;

/** Puts webhook attempts among a task's rows by their time. An unbroken series of successes has one row for each node. */
export function withAttempts({ rows, runner }: Story, attempts: readonly Wire<RecordedAttempt>[]): Row[] {
  const merged: Row[] = [];
  const waiting = attempts.toReversed();
  const runnerBefore = (next: Row | undefined): string | undefined =>
    next?.kind === 'run' ? undefined : next ? next.runner : runner;
  const addBefore = (next: Row | undefined): void => {
    const successes = new Map<string, number>();
    for (let attempt; (attempt = waiting.at(-1)); waiting.pop()) {
      const { node, configId, outcome } = attempt;
      const at = Date.parse(attempt.at);
      if (next && at >= (next.at ?? 0)) return;
      const series = JSON.stringify([node, configId]);
      if (outcome !== 'accepted') successes.clear();
      const index = successes.get(series) ?? merged.length;
      const first = merged[index];
      if (outcome === 'accepted') successes.set(series, index);
      merged[index] = first
        ? { ...first, count: (first.count ?? 1) + 1, until: at }
        : rowOf(attempt, runnerBefore(next));
    }
  };
  for (const row of rows) {
    addBefore(row);
    merged.push(row);
  }
  addBefore(undefined);
  return merged;
}

function rowOf({ at, node, configId, outcome, error }: Wire<RecordedAttempt>, runner: string | undefined): Row {
  return {
    ...OUTCOMES[outcome],
    key: JSON.stringify([node, configId, at, outcome]),
    kind: 'webhook',
    node,
    at: Date.parse(at),
    subject: configId,
    note: error ?? undefined,
    runner,
  };
}
