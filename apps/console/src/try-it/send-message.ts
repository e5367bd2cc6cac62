import { EventSourceParserStream } from 'eventsource-parser/stream';
import type { AgentCard, Message, TaskEvent } from '@a2a/protocol';
import type { Api } from '../api.js';

export interface Sender {
  readonly key: string;
  readonly tenant: string;
  readonly card: AgentCard;
}

export class RpcError extends Error {
  constructor(
    message: string | undefined,
    readonly code = 0,
  ) {
    super(message);
  }
}

/** Sends a message as any A2A client would, over JSON-RPC, and gives what comes back. */
export async function* sendMessage(
  api: Api,
  { key, tenant, card: { capabilities } }: Sender,
  message: Message,
  signal: AbortSignal,
): AsyncGenerator<TaskEvent> {
  const required = capabilities?.extensions?.flatMap(({ uri, required }) => (required && uri) || []) ?? [];
  const method = capabilities?.streaming ? 'SendStreamingMessage' : 'SendMessage';
  const response = await api.send('agent/rpc', {
    method: 'POST',
    headers: {
      'content-type': 'application/json',
      'a2a-version': '1.0',
      'a2a-extensions': required.join(', '),
      'x-caller-authorization': `Bearer ${key}`,
    },
    body: JSON.stringify({ jsonrpc: '2.0', id: 1, method, params: { tenant, message } }),
    signal,
  });
  if (!response.body || !response.headers.get('content-type')?.includes('text/event-stream')) {
    yield resultOf(await response.text());
    return;
  }
  const reader = response.body
    .pipeThrough(new TextDecoderStream())
    .pipeThrough(new EventSourceParserStream())
    .getReader();
  for (let frame = await reader.read(); !frame.done; frame = await reader.read()) yield resultOf(frame.value.data);
}

function resultOf(json: string): TaskEvent {
  const { result, error } = JSON.parse(json) as { result?: TaskEvent; error?: { message: string; code: number } };
  if (!result) throw new RpcError(error?.message, error?.code);
  return result;
}
