import type { TaskReply } from '@a2a/console';
import type { Message } from '@a2a/protocol';
import type { Wire } from '../api.js';
import { artifactsAfter, type ArtifactsById } from '../content/artifacts.js';
import { NO_STORY, type Story, storyAfter } from './story.js';

/** What the page has read of one task. It keeps what it shows, and not the events themselves. */
export interface TaskRecord extends Omit<Wire<TaskReply>, 'writes'> {
  /** The last event that has been read. */
  readonly version: number;
  readonly story: Story;
  readonly artifacts: ArtifactsById;
  /** Set if the log was pruned, which leaves its messages but not who did what. The story is of what came later. */
  readonly history: readonly Message[] | undefined;
}

export function recordAfter(before: TaskRecord | undefined, { writes, ...reply }: Wire<TaskReply>): TaskRecord {
  const version = before?.version ?? 0;
  const events = writes.flatMap((write) => write.events);
  const first = writes[0]?.first ?? version + 1;
  const isSnapshot = first > version + 1;
  const snapshot = isSnapshot ? events.find(({ task }) => task)?.task : undefined;
  return {
    ...reply,
    version: first + events.length - 1,
    story: isSnapshot
      ? storyAfter({ ...NO_STORY, turn: events[0]?.turn?.number ?? 0 }, writes.slice(1))
      : storyAfter(before?.story ?? NO_STORY, writes),
    artifacts: artifactsAfter(before?.artifacts ?? new Map(), events),
    history: isSnapshot ? (snapshot?.history ?? []) : before?.history,
  };
}
