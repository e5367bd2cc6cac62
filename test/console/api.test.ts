import { randomUUID } from 'node:crypto';
import { expect, test } from 'vitest';
import { client, errorOf, message, stateOf } from '../support/client.js';
import { deferred } from '../support/cues.js';
import { createDatabase } from '../support/database.js';
import { KEYS, OPERATOR_KEY } from '../support/keys.js';
import { CARD, embedNode } from '../support/nodes.js';
import { labelOf, operator } from '../support/operator.js';
import { startReceiver } from '../support/receiver.js';
import { testScope } from '../support/scope.js';
import { proxyDatabase } from '../support/tcp-proxy.js';

const asks = { execute: (ctx) => (ctx.text === 'ask' ? ctx.requireInput('Which?') : ctx.artifact(ctx.text)) };

async function start(agent = asks, options = {}, given = undefined) {
  const database = given ?? (await createDatabase());
  const node = await embedNode(testScope(), database, agent, { operatorKey: OPERATOR_KEY, nodeId: 'A', ...options });
  return { database, node, api: operator(node), alice: client(node) };
}

test('a turn that hangs before its first emit is found by its node, and can be canceled', async () => {
  const running = deferred();
  const { api, alice } = await start({ execute: (ctx) => new Promise(() => running.resolve(ctx.task.id)) });
  const sent = alice.send('hello');
  const id = await running.promise;
  const { nodes, servedBy } = await api.get('cluster');
  expect(nodes).toMatchObject([{ id: servedBy, state: 'live', turns: 1, oldestTurns: [id] }]);
  expect((await api.get('tasks', { node: servedBy })).tasks).toMatchObject([{ id, hidden: true, node: servedBy }]);
  expect((await api.get('tasks', { node: servedBy, caller: 'bob' })).tasks).toEqual([]);
  await api.post(`tasks/${id}/cancel`);
  expect(stateOf(await sent)).toBe('CANCELED');
});

test("a cancel is refused, with its reason, for a task that has ended, an agent that forbids it and another node's tenant", async () => {
  const { database, node, api, alice } = await start(
    { ...asks, cancelable: false },
    { tenants: { acme: { card: CARD, ...asks } } },
  );
  const refusal = (of, id) =>
    errorOf(of.post(`tasks/${id}/cancel`)).then(({ status, message }) => `${status} ${message}`);
  expect(await refusal(api, (await alice.send('done')).id)).toMatch(/^400 .*ended in TASK_STATE_COMPLETED/);
  expect(await refusal(api, (await alice.send('ask')).id)).toMatch(/^400 .*cannot be canceled/);
  expect(await refusal(api, randomUUID())).toMatch(/^404 No task/);
  const { task } = await client(node, 'rest', KEYS.acmeAlice).call('SendMessage', {
    tenant: 'acme',
    message: message('ask'),
  });
  expect(await refusal((await start(asks, {}, database)).api, task.id)).toMatch(/^400 .*does not serve/);
});

test("an operator's cancel runs the agent's clean-up", async () => {
  const cleaned = deferred();
  const { api, alice } = await start({ ...asks, onCancel: (ctx) => cleaned.resolve(ctx.task.id) });
  const { id } = await alice.send('ask');
  await api.post(`tasks/${id}/cancel`);
  expect(await cleaned.promise).toBe(id);
});

test("every write names its node and its time, a transaction's too, and reading from any number repeats nothing", async () => {
  const { api, alice } = await start({
    execute: (ctx) => ctx.transaction('pay', (manager) => manager.query('SELECT 1')),
  });
  const { id } = await alice.send('go');
  const { writes, task } = await api.get(`tasks/${id}`);
  expect(new Set(writes.map(({ node }) => labelOf(node)))).toEqual(new Set(['A']));
  const times = writes.map(({ at }) => new Date(at).toISOString());
  expect(times).toEqual(times.toSorted());
  const events = writes.flatMap((write) => write.events);
  expect(events).toHaveLength(task.version);
  for (let after = 1; after < task.version; after++) {
    const rest = (await api.get(`tasks/${id}`, { after })).writes;
    expect([rest[0].first, rest.flatMap((write) => write.events)]).toEqual([after + 1, events.slice(after)]);
  }
});

test('of many webhook attempts the last are given, and successes push out no failure', async () => {
  const { api, alice } = await start({
    async execute(ctx) {
      for (let index = 0; index < 210; index++) await ctx.working(String(index));
    },
  });
  const receiver = await startReceiver(testScope(), () => (receiver.requests.length === 1 ? 500 : 200));
  const { id } = await alice.send('go', {}, { taskPushNotificationConfig: { url: receiver.url } });
  await receiver.accepted('COMPLETED');
  const { attempts, mayLackAttempts } = await api.get(`tasks/${id}`);
  expect([attempts.length, attempts[0].outcome, mayLackAttempts]).toEqual([201, 'failed', true]);
  expect(Date.parse(attempts[1].at)).toBeGreaterThanOrEqual(receiver.requests[5].at);
});

test('a webhook is delivered once although its attempts cannot be recorded', async () => {
  const { database, node, alice } = await start();
  await database.query('ALTER TABLE a2a.webhook_attempts ADD CHECK (false)');
  const receiver = await startReceiver(testScope());
  await alice.send('go', {}, { taskPushNotificationConfig: { url: receiver.url } });
  await receiver.accepted('COMPLETED');
  expect(receiver.requests).toHaveLength(receiver.events().length);
  expect(node.logs).toContainEqual(expect.objectContaining({ msg: 'A webhook attempt was not recorded' }));
});

test('a bad parameter is refused by its name', async () => {
  const { api } = await start();
  const cases = [
    ['tasks', { state: 'done' }, 'state'],
    ['tasks', { caller: 'a\0b' }, 'caller'],
    ['tasks', { context: 'x'.repeat(257) }, 'context'],
    ['tasks', 'tenant=a&tenant=b', 'tenant'],
    ['tasks', { before: `${'9'.repeat(20)}_${randomUUID()}` }, 'before'],
    ['tasks', { owner: 'alice' }, 'owner'],
    ['tasks/17', {}, 'id'],
    ...['-1', '1.5', 'x', '3000000000'].map((after) => [`tasks/${randomUUID()}`, { after }, 'after']),
    ['webhooks', {}, 'which'],
    ['agent/card', { tenant: 'nobody' }, 'tenant'],
  ];
  for (const [path, query, name] of cases)
    expect(await errorOf(api.get(path, query))).toMatchObject({ status: 400, message: expect.stringContaining(name) });
  expect(await errorOf(api.post('webhooks/retry'))).toMatchObject({ status: 400 });
  expect(await errorOf(api.post('webhooks/retry-all', { task: randomUUID() }))).toMatchObject({ status: 400 });
  expect(await api.get('webhooks', { which: 'dead', page: 2 ** 31 - 1 })).toEqual({ webhooks: [], hasMore: false });
  expect(await api.get('tasks', { before: `${'9'.repeat(14)}_${randomUUID()}` })).toMatchObject({ tasks: [] });
});

test('while PostgreSQL is down the API says so', async () => {
  const proxy = await proxyDatabase(testScope(), await createDatabase());
  const { api } = await start(asks, {}, proxy);
  proxy.down();
  for (const path of ['cluster', 'tasks', `tasks/${randomUUID()}`])
    expect(await errorOf(api.get(path))).toMatchObject({ status: 503, message: expect.stringContaining('database') });
});
