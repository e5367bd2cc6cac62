import {
  A2aError,
  invalidParams,
  LogEvent,
  type Message,
  type Task,
  TaskProjection,
  type TaskView,
} from '@a2a/protocol';
import type { Subscription } from '../live/subscription.js';
import { TaskProgress } from '../log/task-progress.js';
import type { EventBatch } from './call.js';
import { type Accepted, versionOf } from './message-intake.js';

type Events = AsyncGenerator<EventBatch>;

/** The answer to SendMessage: the direct reply, or the task once it has ended or needs its caller. */
export async function awaitOutcome(
  { log, subscription, hidden }: Accepted,
  view: TaskView,
  immediately: boolean,
): Promise<{ task: Task } | { message: Message }> {
  const projection = TaskProjection.of(log);
  const progress = TaskProgress.of(log);
  const isDue = (): boolean => progress.isTerminal || progress.needsCaller || (immediately && !hidden);
  while (!isDue()) {
    for (const event of await subscription.next()) {
      projection.apply(event.value);
      progress.apply(event);
      hidden &&= !event.reveals;
      if (isDue()) break;
    }
  }
  return progress.reply ? { message: progress.reply } : { task: projection.view(view) };
}

/** The events of SendStreamingMessage: the direct reply alone, or the task and its events until the turn ends. */
export function followTurn({ log, subscription, hidden }: Accepted, view: TaskView): Events {
  const progress = TaskProgress.of(log);
  const reply = log.filter(({ kind }) => kind === 'message');
  const opening = reply.length > 0 ? reply : [snapshotOf(log, view)];
  return follow(opening, hidden, subscription, progress, () => progress.isTurnOver);
}

/** The events of SubscribeToTask: the task as of now or of `lastEventId`, and its events until it ends. */
export function followTask(
  log: readonly LogEvent[],
  subscription: Subscription,
  lastEventId: number | undefined,
): Events {
  const version = versionOf(log);
  if (lastEventId !== undefined && lastEventId > version) {
    throw invalidParams('Last-Event-ID', `is ${lastEventId}, but the task's last event is ${version}`);
  }
  const seen = log.filter(({ number }) => number <= (lastEventId ?? version));
  // Nothing is left up to an id that was pruned.
  const start = seen.length > 0 ? seen : log;
  const progress = TaskProgress.of(start);
  if (progress.isTerminal && lastEventId === undefined) {
    throw new A2aError('UNSUPPORTED_OPERATION', `The task has ended in ${progress.state}: read it with GetTask`);
  }
  subscription.startAt(version, versionOf(start));
  return follow([snapshotOf(start, {})], false, subscription, progress, () => progress.isTerminal);
}

// A generator keeps its arguments for as long as the stream lasts, so it is given the snapshot and not the log.
async function* follow(
  opening: LogEvent[],
  hidden: boolean,
  subscription: Subscription,
  progress: TaskProgress,
  isOver: () => boolean,
): Events {
  if (!hidden || isOver()) yield { events: opening.splice(0), isLast: isOver() };
  while (!isOver()) {
    const batch: LogEvent[] = [];
    for (const event of await subscription.next()) {
      progress.apply(event);
      if (event.isForClients) batch.push(event);
      if (isOver()) break;
    }
    if (batch.length === 0) continue;
    // A reply, or the agent's own first picture of the task, takes the place of a snapshot that has not gone out.
    const isWhole = batch[0]?.kind === 'message' || batch[0]?.kind === 'task';
    const unsent = opening.splice(0);
    yield { events: isWhole ? batch : unsent.concat(batch), isLast: isOver() };
  }
}

function snapshotOf(log: readonly LogEvent[], view: TaskView): LogEvent {
  return LogEvent.of(versionOf(log), { task: TaskProjection.of(log).view(view) });
}
