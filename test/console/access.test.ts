import { expect, test } from 'vitest';
import { client, errorOf, message } from '../support/client.js';
import { createDatabase, storedRows } from '../support/database.js';
import { KEYS, OPERATOR_KEY } from '../support/keys.js';
import { embedNode } from '../support/nodes.js';
import { operator } from '../support/operator.js';
import { testScope } from '../support/scope.js';

const agent = {
  execute: (ctx) => ctx.step('secret', () => 'what a step returned').then(() => ctx.requireInput(ctx.caller.id)),
};

async function start(options) {
  const database = await createDatabase();
  return { database, ...(await embedNode(testScope(), database, agent, { operatorKey: OPERATOR_KEY, ...options })) };
}

function relay(node, headers, text = 'hello') {
  return fetch(`${node.adminUrl}/console/api/agent/rpc`, {
    method: 'POST',
    headers: {
      'content-type': 'application/json',
      'a2a-version': '1.0',
      authorization: `Bearer ${OPERATOR_KEY}`,
      ...headers,
    },
    body: JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'SendMessage', params: { message: message(text) } }),
  });
}

test('without an operator key there is no page and no API, and the answer says how to get them', async () => {
  const node = await start({ operatorKey: undefined });
  for (const path of ['console', 'console/', 'console/console.js', 'console/api/cluster']) {
    const response = await fetch(`${node.adminUrl}/${path}`, { headers: { authorization: 'Bearer undefined' } });
    expect([response.status, await response.text()]).toEqual([404, expect.stringContaining('set A2A_OPERATOR_KEY')]);
  }
  expect((await relay(node, { 'x-caller-authorization': `Bearer ${KEYS.alice}` })).status).toBe(404);
});

test('the page and all that it names come from the admin port, and nothing else does', async () => {
  const node = await start();
  const page = await fetch(`${node.adminUrl}/console`);
  const named = Array.from((await page.text()).matchAll(/(?:src|href)="([^"]+)"/g), ([, url]) => url);
  expect(named.sort()).toEqual(['./console.css', './console.js', './icon.svg']);
  for (const url of ['', ...named, 'licenses.txt']) {
    const { status, headers } = await fetch(new URL(url, page.url));
    expect([status, headers.get('content-security-policy')]).toEqual([
      200,
      expect.stringContaining("default-src 'none'"),
    ]);
  }
  for (const url of [`${page.url}..%2Fcli%2Fsrc%2Fmain.js`, `${node.url}/console/`, `${node.url}/console/api/cluster`])
    expect((await fetch(url)).status).toBe(404);
});

test("the operator's key is no caller's, on the A2A port or through the console", async () => {
  const node = await start();
  expect(await errorOf(client(node, 'rest', OPERATOR_KEY).send('hello'))).toMatchObject({ status: 401 });
  for (const headers of [{}, { 'x-caller-authorization': `Bearer ${OPERATOR_KEY}` }]) {
    const response = await relay(node, headers);
    expect([response.status, response.headers.get('www-authenticate')]).toEqual([
      401,
      expect.stringContaining('"a2a"'),
    ]);
  }
  expect(await storedRows(node.database)).toMatchObject({ tasks: 0 });
});

test("a message from the console meets the provider and the limits as its caller's own", async () => {
  const node = await start({ maxRequestBytes: 2000, authorization: { checkCreate: (caller) => caller.id === 'bob' } });
  const as = (key, text) => relay(node, { 'x-caller-authorization': `Bearer ${key}` }, text);
  expect((await (await as(KEYS.bob)).json()).result.task.status.message.parts).toEqual([{ text: 'bob' }]);
  expect([(await as(KEYS.alice)).status, (await as(KEYS.bob, 'x'.repeat(3000))).status]).toEqual([403, 413]);
});

test("what an operator does is logged, done or not, as is a refusal; no key and no step's result gets out", async () => {
  const node = await start();
  const { id } = await client(node).send('hello');
  const started = node.logs.length;
  const api = operator(node);
  const read = await api.get(`tasks/${id}`);
  await api.get(`tasks/${id}`, { after: read.task.version });
  await api.post(`tasks/${id}/cancel`);
  await errorOf(api.post('webhooks/retry', { task: id, config: 'none' }));
  await api.post('webhooks/retry-all');
  await relay(node, { 'x-caller-authorization': `Bearer ${KEYS.bob}` });
  await fetch(`${node.adminUrl}/console/api/tasks`, { headers: { authorization: `Bearer ${KEYS.alice}` } });

  const address = '127.0.0.1';
  expect(node.logs.slice(started)).toMatchObject([
    { msg: 'An operator opened a task', taskId: id, address },
    { msg: 'An operator acted', action: 'cancel', taskId: id, state: 'TASK_STATE_CANCELED', address },
    {
      msg: "An operator's action failed",
      action: 'retry',
      configId: 'none',
      cause: expect.stringContaining('no such'),
    },
    { msg: 'An operator acted', action: 'retry-all', retried: 0 },
    { msg: 'An operator called the agent', address },
    { msg: 'Denied', route: '/console/api/tasks', address },
  ]);
  expect(JSON.stringify(read)).toContain('"name":"secret"');
  for (const secret of [OPERATOR_KEY, KEYS.alice, KEYS.bob, 'what a step returned'])
    expect(JSON.stringify([read, node.logs])).not.toContain(secret);
});
