import { randomUUID } from 'node:crypto';
import type { HeadChange, TaskWrite, WriteTerms } from '../ports/task-store.js';
import type { LogEntry } from './log-entry.js';

export interface Draft extends WriteTerms {
  readonly entries: readonly LogEntry[];
}

export interface PreparedWrite extends TaskWrite {
  readonly entries: readonly LogEntry[];
}

/** Folds a draft's entries into one log row and one change of the task's head. */
export function prepare(taskId: string, draft: Draft): PreparedWrite {
  const { entries, create, expectedVersion, expectedLease, receipt, pushConfig } = draft;
  const change: HeadChange = {};
  const notes: string[] = [];
  let size = 0;
  entries.forEach((entry, offset) => {
    if (entry.change) Object.assign(change, entry.change);
    if (entry.noteJson) notes.push(`"${offset}":${entry.noteJson}`);
    size += entry.note?.tasks ? (entry.noteJson?.length ?? 0) : entry.size;
  });
  return {
    id: randomUUID(),
    taskId,
    lines: entries.map(({ json }) => json).join('\n'),
    count: entries.length,
    notes: notes.length > 0 ? `{${notes.join(',')}}` : undefined,
    // An update's own metadata goes into the task's, which a listing without artifacts still shows.
    artifactsOnly: entries.every(({ value: { artifactUpdate } }) => artifactUpdate && !artifactUpdate.metadata),
    size,
    change,
    entries,
    create,
    expectedVersion,
    expectedLease,
    receipt,
    pushConfig,
  };
}
