import type { Message, Task, TaskEvent, TaskState } from '@a2a/protocol';
import { artifactsAfter, type ArtifactsById } from '../content/artifacts.js';
import { RpcError } from './send-message.js';

const TASK_NOT_FOUND = -32001;
const UNSUPPORTED_OPERATION = -32004;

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

export function exchangeAfter(before: Exchange, event: TaskEvent, earlier: readonly Exchange[]): Exchange {
  const { task, statusUpdate, message } = event;
  const status = (task ?? statusUpdate)?.status;
  return {
    ...before,
    taskId: task?.id ?? before.taskId,
    contextId: (task ?? message)?.contextId ?? before.contextId,
    state: status?.state ?? before.state,
    said: status ? status.message : (message ?? before.said),
    artifacts: artifactsAfter(before.artifacts, [task ? { task: newIn(task, earlier) } : event]),
  };
}

export function exchangeAfterError(before: Exchange, error: Error): Exchange {
  // To try again, as the server may advise, would start a second task.
  if (before.taskId) return { ...before, error: 'The stream broke off. The task may go on: see its timeline.' };
  const hasTaskMovedOn = error instanceof RpcError && [TASK_NOT_FOUND, UNSUPPORTED_OPERATION].includes(error.code);
  return { ...before, error: error.message, contextId: hasTaskMovedOn ? before.sent.contextId : undefined };
}

/** Where the next message goes: to the same context, and to the task while its question is open. */
export function threadOf(exchanges: readonly Exchange[]): Pick<Message, 'contextId' | 'taskId'> {
  const { contextId, taskId, state } = exchanges.findLast((exchange) => exchange.contextId) ?? {};
  const hasAsked = state === 'TASK_STATE_INPUT_REQUIRED' || state === 'TASK_STATE_AUTH_REQUIRED';
  return { contextId, taskId: hasAsked ? taskId : undefined };
}

/** A whole task comes with the artifacts of its earlier turns, which their own exchanges show. */
function newIn(task: Task, earlier: readonly Exchange[]): Task {
  const turns = earlier.filter(({ taskId }) => taskId === task.id);
  if (turns.length > 0 && task.status.state === 'TASK_STATE_WORKING') return { ...task, artifacts: [] };
  const shown = new Set(
    turns.flatMap(({ artifacts }) => Array.from(artifacts.values(), (each) => JSON.stringify(each))),
  );
  return { ...task, artifacts: task.artifacts?.filter((artifact) => !shown.has(JSON.stringify(artifact))) };
}
