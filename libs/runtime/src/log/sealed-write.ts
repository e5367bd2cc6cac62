import { randomUUID } from 'node:crypto';
import type { HeadChange, TaskWrite, WriteTerms } from '../ports/task-store.js';
import type { LogEntry } from './log-entry.js';

export interface Draft extends WriteTerms {
  readonly entries: readonly LogEntry[];
}

export interface SealedWrite extends TaskWrite {
  readonly entries: readonly LogEntry[];
}

/** Folds a draft's entries into one log row and one change of the task's head. */
export function seal(taskId: string, draft: Draft): SealedWrite {
  const { entries } = draft;
  const change: HeadChange = {};
  const notes: string[] = [];
  entries.forEach((entry, offset) => {
    if (entry.change) Object.assign(change, entry.change);
    if (entry.note) notes.push(`"${offset}":${entry.note}`);
  });
  return {
    id: randomUUID(),
    taskId,
    lines: entries.map(({ json }) => json).join('\n'),
    count: entries.length,
    notes: notes.length > 0 ? `{${notes.join(',')}}` : undefined,
    artifactsOnly: entries.every(({ value }) => value.artifactUpdate),
    change,

    ...draft,
  };
}
