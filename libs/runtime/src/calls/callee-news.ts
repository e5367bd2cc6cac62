import { isJsonObject, type Message, REMOTE_LINK, type Task, textOf } from '@a2a/protocol';
import type { JsonValue } from '@bufbuild/protobuf';
import type { CallResult, Question } from '../agent/agent.js';
import { throughJson } from '../agent/content.js';
import type { FoldedTask } from '../log/folded-task.js';
import type { Outcome } from '../log/note.js';
import type { CalleeRef } from './callees.js';

/** What one stretch of a call came to: its result, a question, or neither if the callee has left its question behind. */
export interface CalleeNews {
  readonly callee: CalleeRef;
  /** The calling task. It is a failed one, where that task's journal has been taken up. */
  readonly heardBy: string;
  readonly version: number;
  readonly until?: number | undefined;
  readonly result?: CallResult;
  readonly question?: Question;
}

/** `last` is what the stretch before this one came to. */
export function hasNews(task: FoldedTask, last: CalleeNews | undefined): boolean {
  if (task.isTerminal) return true;
  return task.statusVersion > (last?.version ?? 0) && (task.needsCaller || last?.question !== undefined);
}

/** A `remoteAgent` that is given to the call itself has no address here, so its task goes by the ids that it has there. */
export function taskOf(folded: FoldedTask, isInline: boolean): Task {
  const task = folded.view({ historyLength: 0 });
  const { taskId, contextId } = remoteOf(task);
  return isInline && typeof taskId === 'string' && typeof contextId === 'string'
    ? { ...task, id: taskId, contextId }
    : task;
}

export function resultOf(task: Task, reply: Message | undefined): CallResult {
  const message = reply ?? (remoteOf(task).reply === true ? task.status.message : undefined);
  if (message) return { text: textOf(message.parts), message };
  const texts = (task.artifacts ?? []).map(({ parts }) => textOf(parts)).filter(Boolean);
  return { text: texts.length > 0 ? texts.join('\n') : statusTextOf(task), task };
}

export function questionOf(task: Task): Question {
  return { text: statusTextOf(task), message: task.status.message, task };
}

export function newsOutcome(news: CalleeNews): Outcome {
  return { value: throughJson(news) as unknown as JsonValue };
}

/** `problem` ends the sentence. */
export function failedCall(name: string, problem: string, callee?: string, task?: Task): Outcome {
  const failure = {
    name: 'CallFailed',
    message: `Call "${name}" ${problem}`,
    ...(task && { task: task as unknown as JsonValue }),
  };
  return { failure, ...(callee && { callee }) };
}

function statusTextOf({ status }: Task): string {
  return textOf(status.message?.parts ?? []);
}

function remoteOf({ metadata }: Task): Record<string, JsonValue | undefined> {
  const link = metadata?.[REMOTE_LINK];
  return isJsonObject(link) ? link : {};
}
