import { v5 as namedId } from 'uuid';
import { A2aError } from '@a2a/protocol';
import { isInlineAgent } from '../calls/inline-targets.js';
import type { GroupCommit } from '../log/group-commit.js';
import { takeUpEntries } from '../log/take-up.js';
import type { TaskLoader } from '../log/task-loader.js';
import type { TaskStore } from '../ports/task-store.js';

export interface RetryServices {
  readonly store: Pick<TaskStore, 'findHeads'>;
  readonly loader: TaskLoader;
  readonly commits: GroupCommit;
}

export interface Retried {
  readonly retryId: string;
  /** False if it had been run again before. */
  readonly isNew: boolean;
}

/** A failed task is final and cannot be told of its successor, so it is linked to that by this. It also allows only one. */
export function retryIdOf(taskId: string): string {
  return namedId('retry', taskId);
}

/** Queues a new task that goes on from a failed one's journal. It asks no provider, so it is only for an operator. */
export async function retryTask(taskId: string, { store, loader, commits }: RetryServices): Promise<Retried> {
  const [head] = await store.findHeads([taskId]);
  if (!head) throw new A2aError('TASK_NOT_FOUND', 'No task has this id');
  const { state, tenant, agent, owner, contextId, parentId } = head;
  if (state !== 'TASK_STATE_FAILED') throw refusal(`it is ${state.replace('TASK_STATE_', '')}, and has not failed`);
  if (isInlineAgent(agent)) throw refusal(`it is a call to another server: retry ${parentId ?? ''}, which made it`);
  const [parent] = parentId ? await store.findHeads([parentId]) : [];
  // Its caller would take up the same journal, and so do the rest of its work a second time.
  if (parent && parent.state !== 'TASK_STATE_COMPLETED')
    throw refusal(`it was called by ${parent.id}, which has not completed: retry that task once it has failed`);
  const retryId = retryIdOf(head.id);
  if ((await store.findHeads([retryId])).length > 0) return { retryId, isNew: false };
  const entries = await takeUpEntries(loader, head, { taskId: retryId });
  if (!entries) throw refusal('its journal was pruned after A2A_LOG_RETENTION_MS');
  const created = await commits.append(retryId, { create: { tenant, agent, owner, contextId }, entries });
  return { retryId, isNew: created !== undefined };
}

function refusal(reason: string): A2aError {
  return new A2aError('UNSUPPORTED_OPERATION', `The task cannot be run again: ${reason}`);
}
