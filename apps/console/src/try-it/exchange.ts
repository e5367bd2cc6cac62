import type { Message, TaskEvent, TaskState } from '@a2a/protocol';
import { artifactsAfter, type ArtifactsById } from '../content/artifacts.js';

/** One message to the agent, and all that has come back for it. */
export interface Exchange {
  readonly sent: Message;
  readonly isOpen: boolean;
  readonly artifacts: ArtifactsById;
  /** The agent's latest words: its reply, its question or its progress. */
  readonly said?: Message | undefined;
  readonly taskId?: string | undefined;
  readonly contextId?: string | undefined;
  readonly state?: TaskState | undefined;
  readonly error?: string;
}

export function exchangeAfter(before: Exchange, event: TaskEvent): Exchange {
  const { task, statusUpdate, message } = event;
  const status = (task ?? statusUpdate)?.status;
  // A follow-up's stream begins with the task as it was, which earlier exchanges show already.
  const isOldNews = before.sent.taskId !== undefined && task?.status.state === 'TASK_STATE_WORKING';
  return {
    ...before,
    taskId: task?.id ?? before.taskId,
    contextId: (task ?? message)?.contextId ?? before.contextId,
    state: status?.state ?? before.state,
    said: status ? status.message : (message ?? before.said),
    artifacts: isOldNews ? before.artifacts : artifactsAfter(before.artifacts, [event]),
  };
}

/** Where the next message goes: to the same context, and to the task if it has asked. A refused message changes neither. */
export function threadOf(exchanges: readonly Exchange[]): Pick<Message, 'contextId' | 'taskId'> {
  const { contextId, taskId, state } = exchanges.findLast((exchange) => exchange.contextId) ?? {};
  const hasAsked = state === 'TASK_STATE_INPUT_REQUIRED' || state === 'TASK_STATE_AUTH_REQUIRED';
  return { contextId, taskId: hasAsked ? taskId : undefined };
}
