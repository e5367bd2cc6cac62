import { beforeAll, describe, expect, test } from 'vitest';
import { client, errorOf, message, textOf } from '../support/client.js';
import { createDatabase } from '../support/database.js';
import { KEYS } from '../support/keys.js';
import { spawnNode } from '../support/nodes.js';
import { suiteScope } from '../support/scope.js';

const scope = suiteScope();
let node;

beforeAll(async () => {
  node = await spawnNode(scope, await createDatabase());
});

async function post(path, body, type = 'application/json') {
  const headers = { authorization: `Bearer ${KEYS.alice}`, 'a2a-version': '1.0', 'content-type': type };
  return (await fetch(node.url + path, { method: 'POST', headers, body })).json();
}

const envelope = (params) => ({ jsonrpc: '2.0', id: 1, method: 'SendMessage', params });

test("each transport's body at the other's URL is told where it belongs", async () => {
  const params = { message: message('hello') };
  expect((await post('/message:send', JSON.stringify(envelope(params)))).error.message).toContain('JSON-RPC envelope');
  expect((await post('/', JSON.stringify(params))).error.message).toContain('post it to /message:send');
});

describe.each(['jsonrpc', 'rest'])('over %s', (transport) => {
  test.each([
    ['message.content', { parts: undefined, content: [{ text: 'hello' }] }, '"parts"'],
    ['message.role', { role: 'user' }, '"ROLE_USER"'],
    ['message.parts[0].kind', { parts: [{ kind: 'text', text: 'hello' }] }, '{"text": ...}'],
    ['message.parts[0].type', { parts: [{ type: 'text', text: 'hello' }] }, '{"text": ...}'],
    ['message.parts[1].file', { parts: [{ text: 'hello' }, { file: { uri: 'https://example.com' } }] }, '{"url": ...}'],
  ])('a wrong %s is refused with the right shape', async (field, wrong, right) => {
    const error = await errorOf(client(node, transport).send('hello', wrong));
    expect(error.fields).toEqual([field]);
    expect(error.message).toContain(right);
  });

  test('all that ProtoJSON allows gives the same message', async () => {
    const sent = {
      message_id: transport,
      role: 1,
      context_id: null,
      novelty: true,
      parts: [{ text: 'mirror', media_type: null, kind: null }, { raw: '-_8' }, { raw: '+/8=' }],
    };
    const { task } = await client(node, transport).call('SendMessage', { message: sent, configuration: null });
    expect(task.history[0]).toMatchObject({ messageId: transport, role: 'ROLE_USER' });
    expect(task.artifacts[0].parts).toEqual([{ text: 'mirror' }, { raw: '+/8=' }, { raw: '+/8=' }]);
  });

  test('a charset and a byte-order mark change nothing', async () => {
    const params = { message: message('héllo') };
    const [path, body] = transport === 'rest' ? ['/message:send', params] : ['/', envelope(params)];
    const reply = await post(path, `\ufeff${JSON.stringify(body)}`, 'application/json; charset=UTF-8');
    expect(textOf((reply.result ?? reply).task.artifacts[0])).toBe('héllo');
  });
});
