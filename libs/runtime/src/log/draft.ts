import { randomUUID } from 'node:crypto';
import type { HeadChange, TaskWrite } from '../ports/task-store.js';
import type { CalleeWrite, Draft, LogEntry } from './log-entry.js';

export interface PreparedWrite extends TaskWrite {
  readonly entries: readonly LogEntry[];
  readonly callees: readonly (Pick<CalleeWrite, 'onCommit'> & { readonly write: PreparedWrite })[];
}

/** Folds a draft's entries into one log row and one change of the task's head. */
export function prepare(taskId: string, draft: Draft, calledBy?: TaskWrite['calledBy']): PreparedWrite {
  const { entries, create, expectedVersion, expectedLease, answersAsOf, receipt, pushConfig } = draft;
  const id = randomUUID();
  const callees: PreparedWrite['callees'][number][] = [];
  const change: HeadChange = {};
  const notes: string[] = [];
  let [size, openCalls] = [0, 0];
  entries.forEach((entry, offset) => {
    if (entry.change) Object.assign(change, entry.change);
    if (entry.noteJson) notes.push(`"${offset}":${entry.noteJson}`);
    size += (entry.note?.tasks ?? entry.note?.turn) ? (entry.noteJson?.length ?? 0) : entry.size;
    openCalls += entry.change?.openCalls ?? 0;
    if (entry.change?.state) change.asks = entry.change.asks;
    const { callee } = entry;
    if (!callee) return;
    const call = { writeId: id, taskId, version: (expectedVersion ?? 0) + offset + 1 };
    callees.push({ write: prepare(callee.taskId, callee.draft, call), onCommit: callee.onCommit });
  });
  change.openCalls = openCalls || undefined;
  return {
    id,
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
    answersAsOf,
    calledBy,
    callees,
    receipt,
    pushConfig,
  };
}
