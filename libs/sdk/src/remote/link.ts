import { v5 as nameBasedId } from 'uuid';
import { PARENT_LINK, REMOTE_CONTEXT, REMOTE_LINK, type Task } from '@a2a/protocol';
import type { TurnContext } from '@a2a/runtime';

/** Changing it would give every conversation a new remote context. */
const CONTEXT_NAMESPACE = '6f1d3b0e-52c4-4d7a-9a38-0c7e5b1f8a42';

/** Enough to repeat a task's first message, which may be on its way. */
export type FirstMessage = Readonly<Record<'messageId' | 'contextId', string>>;

/** What a task's metadata says of its remote side. Callers read it, so it holds no address. */
export type Link =
  | FirstMessage
  | { readonly taskId: string; readonly contextId?: string }
  | { readonly reply: true; readonly contextId?: string };

export function linkOf({ metadata }: Task): Link | undefined {
  return metadata?.[REMOTE_LINK] as Link | undefined;
}

/** Only a task that the runtime made for a call may name one, or any caller could enter another's remote context. */
export function remoteContextOf({ task, tenant, metadata }: TurnContext): string {
  const named = metadata[REMOTE_CONTEXT];
  if (typeof named === 'string' && task.metadata?.[PARENT_LINK] !== undefined) return named;
  return nameBasedId(JSON.stringify([tenant, task.contextId]), CONTEXT_NAMESPACE);
}
