import { randomUUID } from 'node:crypto';
import { LegacyService } from '@a2a/protocol';
import { grpcCall } from './grpc-wire.js';
import { jsonRpc, serverSentEvents } from './http-wire.js';
import { KEYS } from './keys.js';

const METHODS = {
  send: ['message/send', 'SendMessage', 'POST /v1/message:send'],
  stream: ['message/stream', 'SendStreamingMessage', 'POST /v1/message:stream'],
  get: ['tasks/get', 'GetTask', 'GET /v1/{name}'],
  cancel: ['tasks/cancel', 'CancelTask', 'POST /v1/{name}:cancel'],
  subscribe: ['tasks/resubscribe', 'TaskSubscription', 'GET /v1/{name}:subscribe'],
  setHook: [
    'tasks/pushNotificationConfig/set',
    'CreateTaskPushNotificationConfig',
    'POST /v1/{name}/pushNotificationConfigs',
  ],
  getHook: ['tasks/pushNotificationConfig/get', 'GetTaskPushNotificationConfig', 'GET /v1/{name}'],
  listHooks: [
    'tasks/pushNotificationConfig/list',
    'ListTaskPushNotificationConfig',
    'GET /v1/{name}/pushNotificationConfigs',
  ],
  deleteHook: ['tasks/pushNotificationConfig/delete', 'DeleteTaskPushNotificationConfig', 'DELETE /v1/{name}'],
  card: ['agent/getAuthenticatedExtendedCard', 'GetAgentCard', 'GET /v1/card'],
};
export const LEGACY_CALLS = Object.keys(METHODS);

function jsonParams(call, { id, text, hook }) {
  if (call === 'send' || call === 'stream') {
    return {
      message: { kind: 'message', messageId: randomUUID(), role: 'user', parts: [{ kind: 'text', text }], taskId: id },
    };
  }
  return call === 'setHook' ? { taskId: id, pushNotificationConfig: hook } : { id, pushNotificationConfigId: hook?.id };
}

function protoParams(call, { id, text, hook }) {
  const name = `tasks/${id}`;
  if (call === 'send' || call === 'stream') {
    return { message: { messageId: randomUUID(), role: 'ROLE_USER', content: [{ text }], taskId: id } };
  }
  if (call === 'setHook') return { parent: name, configId: hook.id, config: { pushNotificationConfig: hook } };
  if (call === 'listHooks') return { parent: name };
  if (call === 'card') return {};
  return { name: call.endsWith('Hook') ? `${name}/pushNotificationConfigs/${hook.id}` : name };
}

async function* rest(node, route, { name, parent, ...body }, headers) {
  const [method, path] = route.replace('{name}', name ?? parent).split(' ');
  const response = await fetch(node.url + path, {
    method,
    headers: { ...headers, ...(method === 'POST' && { 'content-type': 'application/json' }) },
    body: method === 'POST' ? JSON.stringify(body) : undefined,
  });
  if (!response.ok) {
    const { message, data } = await response.json();
    throw Object.assign(new Error(message), { reason: data.details[0].reason });
  }
  if (response.headers.get('content-type') !== 'text/event-stream') return yield { value: await response.json() };
  for await (const { data } of serverSentEvents(response)) yield { value: JSON.parse(data) };
}

/** A 0.3 caller, who sends no version. Replies are as they came: 0.3's JSON over JSON-RPC, and its ProtoJSON otherwise. */
export function legacyClient(node, transport, key = KEYS.alice) {
  const headers = key ? { authorization: `Bearer ${key}` } : {};
  async function* stream(call, input = {}) {
    const [method, rpc, route] = METHODS[call];
    const frames = {
      jsonrpc: () => jsonRpc(node, method, jsonParams(call, input), { headers }),
      rest: () => rest(node, route, protoParams(call, input), headers),
      grpc: () => grpcCall(node, rpc, protoParams(call, input), { headers, service: LegacyService }),
    }[transport]();
    for await (const { value } of frames) yield value;
  }
  async function call(name, input) {
    for await (const value of stream(name, input)) return value;
    throw new Error('There was no reply');
  }
  return { stream, call };
}

/** A 0.3 stream of either form, in a few words for each event. */
export function legacyOutline(events) {
  const stateOf = ({ state }) => state.replace('TASK_STATE_', '').toLowerCase().replace('_', '-');
  return events.map((event) => {
    const { status, final, artifact, append, id } = event.kind ? event : Object.values(event)[0];
    if (artifact) return `${append ? '+' : '='}${artifact.parts[0].text}`;
    return `${id ? 'task ' : ''}${stateOf(status)}${final ? ' final' : ''}`;
  });
}
