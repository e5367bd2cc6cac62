import { afterEach, beforeAll, describe, expect, test } from 'vitest';
import { client, errorOf, message, TRANSPORTS } from '../support/client.js';
import { createDatabase, storedRows } from '../support/database.js';
import { KEYS } from '../support/keys.js';
import { spawnNode } from '../support/nodes.js';
import { suiteScope } from '../support/scope.js';
import { SINK } from '../support/receiver.js';

const scope = suiteScope();
let database, node;
beforeAll(async () => {
  database = await createDatabase();
  node = await spawnNode(scope, database);
});

const HEADERS = { authorization: `Bearer ${KEYS.alice}`, 'a2a-version': '1.0', 'content-type': 'application/json' };
const nested = (depth) => (depth === 0 ? 1 : { a: nested(depth - 1) });
const sending = (extra, configuration) => ({ message: message('hello', extra), configuration });
const webhook = (config) => sending({}, { taskPushNotificationConfig: { url: SINK, ...config } });
const rpc = (fields) => JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'ListTasks', ...fields });

async function http(path, body, headers = {}) {
  const response = await fetch(node.url + path, {
    method: body === undefined ? 'GET' : 'POST',
    body,
    headers: { ...HEADERS, ...headers },
  });
  return { status: response.status, type: response.headers.get('content-type'), body: await response.json() };
}

describe('refused input stores nothing', () => {
  afterEach(async () => {
    expect(await storedRows(database)).toEqual({ tasks: 0, task_events: 0, receipts: 0, push_configs: 0 });
  });

  describe.each(TRANSPORTS)('over %s', (transport) => {
    test.each([
      ['message', 'SendMessage', {}],
      ['message.messageId', 'SendMessage', sending({ messageId: undefined })],
      ['message.role', 'SendMessage', sending({ role: undefined })],
      ['message.parts', 'SendStreamingMessage', sending({ parts: [] })],
      ['message.parts[1]', 'SendMessage', sending({ parts: [{ text: 'a' }, { mediaType: 'text/plain' }] })],
      ['message.parts[0].data', 'SendMessage', sending({ parts: [{ data: nested(31) }] })],
      ['message.contextId', 'SendMessage', sending({ contextId: 'a\0b' })],
      ['message.taskId', 'SendMessage', sending({ taskId: 'x'.repeat(257) })],
      ['message.referenceTaskIds', 'SendMessage', sending({ referenceTaskIds: Array(101).fill('x') })],
      ['configuration.historyLength', 'SendMessage', sending({}, { historyLength: -1 })],
      ['configuration.taskPushNotificationConfig.url', 'SendMessage', webhook({ url: 'example.com/hook' })],
      ['configuration.taskPushNotificationConfig.token', 'SendMessage', webhook({ token: 'a\r\nb: c' })],
      [
        'configuration.taskPushNotificationConfig.url',
        'SendMessage',
        webhook({ url: SINK.replace('//', '//user:password@') }),
      ],
      [
        'configuration.taskPushNotificationConfig.url',
        'SendMessage',
        webhook({ url: SINK.replace('127.0.0.1', '127.0.0.2') }),
      ],
      ['id', 'GetTask', { id: 'x'.repeat(2570) }],
      ['pageToken', 'ListTasks', { pageToken: 'not a token' }],
      ['pageToken', 'ListTasks', { pageToken: Buffer.from('task 1 nonsense').toString('base64url') }],
      ['pageSize', 'ListTasks', { pageSize: 0 }],
      ['pageSize', 'ListTasks', { pageSize: 101 }],
      ['status', 'ListTasks', { status: transport === 'grpc' ? 99 : 'TASK_STATE_RUNNING' }],
    ])('a bad %s in %s is named', async (field, operation, params) => {
      const error = await errorOf(client(node, transport).call(operation, params));
      expect(error).toMatchObject({ code: { jsonrpc: -32602, rest: 400, grpc: 3 }[transport], fields: [field] });
      expect(error.message).toContain(field);
    });
  });

  test.each([
    ['malformed JSON', '{"jsonrpc":', -32700, null, /Invalid JSON/],
    ['an empty body', '', -32700, null, /empty/],
    ['bytes that are not UTF-8', Buffer.from([0x22, 0xff, 0x22]), -32700, null, /utf-8/],
    ['a batch', `[${rpc()}]`, -32600, null, /batches/],
    ['another JSON-RPC version', rpc({ jsonrpc: '1.0' }), -32600, 1, /jsonrpc/],
    ['an id that is an object', rpc({ id: {} }), -32600, null, /id must/],
    ['an unknown method, with no id', rpc({ id: undefined, method: 'Dance' }), -32601, null, /Dance/],
    ['an unknown method', rpc({ method: 'Dance' }), -32601, 1, /Dance/],
    ['a method that every object has', rpc({ method: 'constructor' }), -32601, 1, /constructor/],
    ['params that are a list', rpc({ params: [] }), -32602, 1, /malformed/],
    ['a field of the wrong type', rpc({ params: { pageSize: 'many' } }), -32602, 1, /pageSize/],
    [
      'a part with two contents',
      rpc({ method: 'SendMessage', params: sending({ parts: [{ text: 'a', url: 'b' }] }) }),
      -32602,
      1,
      /content/,
    ],
    [
      'half a character',
      rpc({ method: 'SendMessage', params: sending({ parts: [{ text: '\ud83d' }] }) }),
      -32602,
      1,
      /text/,
    ],
  ])('JSON-RPC names %s', async (_name, body, code, id, text) => {
    expect(await http('/', body)).toMatchObject({
      status: 200,
      body: { id, error: { code, message: expect.stringMatching(text) } },
    });
  });

  test.each([
    ['malformed JSON', '/message:send', '{"message":', {}, 400, /Invalid JSON/],
    ['a body that is a list', '/message:send', '[]', {}, 400, /JSON object/],
    ['a form', '/message:send', '{}', { 'content-type': 'application/x-www-form-urlencoded' }, 400, /Content-Type/],
    ['a content type that is not one', '/message:send', '{}', { 'content-type': 'json' }, 400, /Media Type/],
    ['an unknown method', '/message:dance', '{}', {}, 404, /POST \/message:dance/],
    ['a broken escape in the path', '/tasks/%zz', undefined, {}, 400, /%zz/],
    ['a repeated parameter', '/tasks?pageSize=1&pageSize=2', undefined, {}, 400, /pageSize/],
    ['a time that is not one', '/tasks?statusTimestampAfter=yesterday', undefined, {}, 400, /Timestamp/],
    ['an id that differs from the path', '/tasks/a:cancel', '{"id":"b"}', {}, 400, /id differs/],
    ['a missing version', '/tasks', undefined, { 'a2a-version': '' }, 400, /A2A-Version: 1\.0/],
  ])('REST names %s in an AIP-193 body', async (_name, path, body, headers, status, text) => {
    const error = { code: status, status: expect.stringMatching(/^[A-Z_]+$/), message: expect.stringMatching(text) };
    expect(await http(path, body, headers)).toMatchObject({ status, type: 'application/json', body: { error } });
  });

  test('gRPC names bytes that are not a request, and an unknown method', async () => {
    const grpc = client(node, 'grpc');
    const bytes = Buffer.from([0x12, 0x7f, 0x01]);
    expect(await errorOf(grpc.call('SendMessage', bytes))).toMatchObject({
      code: 3,
      message: expect.stringContaining('SendMessageRequest'),
    });
    expect(await errorOf(grpc.call('Dance', bytes))).toMatchObject({
      code: 12,
      message: expect.stringContaining('Dance'),
    });
  });

  test('a request over the size limit is refused with the limit', async () => {
    const body = JSON.stringify(sending({ parts: [{ text: 'x'.repeat(10 * 1024 * 1024) }] }));
    const tooLarge = { status: 413, body: { error: { message: expect.stringContaining('10485760') } } };
    expect(await http('/message:send', body)).toMatchObject(tooLarge);
    expect(await http('/', body)).toMatchObject(tooLarge);
    expect(await errorOf(client(node, 'grpc').call('SendMessage', JSON.parse(body)))).toMatchObject({
      code: 8,
      message: expect.stringContaining('10485760'),
    });
  });
});

describe('input as it is really sent is accepted', () => {
  test('snake_case, numeric enums, nulls, unknown fields, a charset and a byte-order mark', async () => {
    const sent = {
      message: { message_id: 'm', role: 1, context_id: null, parts: [{ text: 'hello', extra: 1 }] },
      future: true,
    };
    const reply = await http('/message:send', `\ufeff${JSON.stringify(sent)}\r\n`, {
      'content-type': 'application/json; charset=UTF-8',
    });
    expect(reply).toMatchObject({ status: 200, type: 'application/a2a+json' });
    expect(reply.body.task.history).toMatchObject([{ messageId: 'm', role: 'ROLE_USER', parts: [{ text: 'hello' }] }]);
  });

  test('an empty JSON body on cancel and on subscribe by POST, and the version in the query', async () => {
    const { id } = await client(node).send('ask');
    const stream = await fetch(`${node.url}/tasks/${id}:subscribe`, { method: 'POST', headers: HEADERS });
    expect(await http(`/tasks/${id}:cancel?A2A-Version=1.0`, '', { 'a2a-version': '' })).toMatchObject({ status: 200 });
    expect(await stream.text()).toContain('TASK_STATE_CANCELED');
  });

  test('data nested to the limit can be read over gRPC', async () => {
    const { id } = await client(node).send('', { parts: [{ text: 'mirror' }, { data: nested(30) }] });
    expect((await client(node, 'grpc').get(id)).artifacts[0].parts[1].data).toEqual(nested(30));
  });
});
