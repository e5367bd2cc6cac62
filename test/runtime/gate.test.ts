import { beforeAll, beforeEach, expect, test } from 'vitest';
import { A2AService } from '@a2a/protocol';
import { client, errorOf } from '../support/client.js';
import { createDatabase } from '../support/database.js';
import { KEYS } from '../support/keys.js';
import { embedNode } from '../support/nodes.js';
import { requestFor } from '../support/requests.js';
import { suiteScope, testScope } from '../support/scope.js';
import { SINK } from '../support/receiver.js';

const CHECKS = ['checkCreate', 'checkRead', 'checkWrite', 'checkContext', 'listScope'];
const WEBHOOK = { taskPushNotificationConfig: { id: 'hook', url: SINK } };
const agent = { extendedCard: {}, execute: (ctx) => ctx.requireInput() };
const operationIn = (args) => args.find((argument) => typeof argument === 'string');
const scope = suiteScope();
let isRegistering = false;
let database, node, alice, answers, asked, authenticate;

beforeAll(async () => {
  const check =
    (name) =>
    (...args) => {
      // Deliveries ask too, at times of their own.
      if (name === 'checkRead' && operationIn(args) === 'CreateTaskPushNotificationConfig' && !isRegistering)
        return true;
      asked.push(`${name} ${operationIn(args)}`);
      return answers[name](...args);
    };
  const authorization = Object.fromEntries(CHECKS.map((name) => [name, check(name)]));
  const authenticators = [{ securitySchemes: {}, authenticate: (credentials) => authenticate(credentials) }];
  database = await createDatabase();
  node = await embedNode(scope, database, agent, { authorization, authenticators, authorizationTimeoutMs: 200 });
  alice = client(node);
});

beforeEach(() => {
  asked = [];
  answers = {
    checkCreate: () => true,
    checkRead: async () => true,
    checkWrite: () => true,
    listScope: () => ({ allOwners: true }),
  };
  authenticate = () => undefined;
});

test('each operation is put to the right checks, by name', async () => {
  const checksOf = {};
  for (const { name } of A2AService.methods) {
    const { id } = await alice.send('go', {}, name === 'GetTaskPushNotificationConfig' ? WEBHOOK : {});
    asked = [];
    isRegistering = name === 'CreateTaskPushNotificationConfig';
    await alice.call(name, requestFor(name, id));
    isRegistering = false;
    expect(asked.every((question) => question.endsWith(` ${name}`))).toBe(true);
    checksOf[name] = asked.map((question) => question.split(' ')[0]).join(' ');
  }
  expect(checksOf).toEqual({
    SendMessage: 'checkRead checkWrite',
    SendStreamingMessage: 'checkRead checkWrite',
    GetTask: 'checkRead',
    ListTasks: 'listScope',
    CancelTask: 'checkRead checkWrite',
    SubscribeToTask: 'checkRead',
    CreateTaskPushNotificationConfig: 'checkRead checkWrite',
    GetTaskPushNotificationConfig: 'checkRead',
    ListTaskPushNotificationConfigs: 'checkRead',
    GetExtendedAgentCard: 'checkCreate',
    DeleteTaskPushNotificationConfig: 'checkRead checkWrite',
  });
});

test('a webhook sent with a message needs the right to create one', async () => {
  const { id } = await alice.send('go');
  answers.checkCreate = answers.checkWrite = (...args) => operationIn(args) === 'SendMessage';
  expect(await errorOf(alice.send('go', {}, WEBHOOK))).toMatchObject({ status: 403 });
  expect(await errorOf(alice.send('go', { taskId: id }, WEBHOOK))).toMatchObject({ status: 403 });
  expect(await alice.send('go', { taskId: id })).toMatchObject({ id });
});

test('a caller who may read but not write is told so, and the denial is logged', async () => {
  const { id } = await alice.send('go');
  answers.checkWrite = (caller, task) => caller.id === task.owner;
  const bob = client(node, 'rest', KEYS.bob);
  expect(await bob.get(id)).toMatchObject({ id });
  expect(await errorOf(bob.cancel(id))).toMatchObject({ status: 403, reason: 'PERMISSION_DENIED' });
  expect(node.logs.find(({ operation }) => operation === 'CancelTask')).toMatchObject({
    msg: 'Denied',
    caller: 'bob',
    operation: 'CancelTask',
    taskId: id,
  });
});

test('every reference needs read access', async () => {
  const [open, closed] = [await alice.send('go'), await alice.send('go')];
  answers.checkRead = (_caller, task) => task.id === open.id;
  expect(await alice.send('go', { referenceTaskIds: [open.id] })).toHaveProperty('id');
  expect(await errorOf(alice.send('go', { referenceTaskIds: [open.id, closed.id] }))).toMatchObject({
    reason: 'TASK_NOT_FOUND',
  });
});

test('a retried message does not reach a task that its sender may no longer read', async () => {
  await alice.send('go', { messageId: 'retried' });
  answers.checkRead = () => false;
  expect(await errorOf(alice.send('go', { messageId: 'retried' }))).toMatchObject({ reason: 'TASK_NOT_FOUND' });
});

test.each([[undefined], [null], ['true'], [1], [{}], [{ owners: 'alice' }], [{ owners: 7, allOwners: true }]])(
  'the answer %j is a no',
  async (answer) => {
    const { id } = await alice.send('go');
    for (const name of CHECKS) answers[name] = () => answer;
    expect(await errorOf(alice.send('go'))).toMatchObject({ status: 403 });
    expect(await errorOf(alice.call('ListTasks'))).toMatchObject({ status: 403 });
    expect(await errorOf(alice.get(id))).toMatchObject({ reason: 'TASK_NOT_FOUND' });
  },
);

test.each([
  ['rejects', () => Promise.reject(new Error('down'))],
  ['never answers', () => new Promise(() => {})],
])('a provider or an authenticator that %s gives a retryable refusal', async (_name, broken) => {
  answers.checkCreate = authenticate = broken;
  expect(await errorOf(alice.send('go'))).toMatchObject({
    status: 503,
    message: expect.stringContaining('Authorization'),
  });
  expect(await errorOf(client(node, 'rest', 'other').send('go'))).toMatchObject({
    status: 503,
    message: expect.stringContaining('credentials'),
  });
});

test("a user's own authenticator names the caller, and one that names nobody lets nobody in", async () => {
  const stranger = client(node, 'grpc', 'dave');
  expect(await errorOf(stranger.send('go'))).toMatchObject({ reason: 'UNAUTHENTICATED' });
  expect(await errorOf(client(node, 'grpc', null).send('go'))).toMatchObject({ reason: 'UNAUTHENTICATED' });
  authenticate = async (credentials) => ({ issuer: 'ldap', subject: credentials.header('authorization').slice(7) });
  const { id } = await stranger.send('go');
  expect(await database.query('SELECT owner FROM a2a.tasks WHERE id = $1', [id])).toEqual([{ owner: 'ldap#dave' }]);
  for (const identity of [
    { issuer: 'ldap', subject: '' },
    { subject: 'alice' },
    { issuer: '', subject: 'ldap#dave' },
    { issuer: 'a#b', subject: 'c' },
  ]) {
    authenticate = () => identity;
    expect(await errorOf(stranger.send('go'))).toMatchObject({ reason: 'UNAVAILABLE' });
  }
});

test('the list scope decides pages and totals', async () => {
  const contextId = 'shared';
  answers.checkContext = (_caller, context) => context.owner === 'alice';
  const made = [];
  for (const key of [KEYS.alice, KEYS.carol, KEYS.bob, KEYS.carol])
    made.unshift((await client(node, 'rest', key).send('go', { contextId })).id);
  const page = async (scope, pageToken) => {
    answers.listScope = () => scope;
    const { tasks, totalSize, nextPageToken } = await alice.call('ListTasks', { contextId, pageSize: 1, pageToken });
    return { ids: tasks.map(({ id }) => id), totalSize, nextPageToken };
  };
  const team = { owners: ['alice', 'bob'] };
  const first = await page(team);
  expect(first).toMatchObject({ ids: [made[1]], totalSize: 2 });
  expect(await page(team, first.nextPageToken)).toEqual({ ids: [made[3]], totalSize: 2, nextPageToken: '' });
  expect(await page({ allOwners: true })).toMatchObject({ ids: [made[0]], totalSize: 4 });
  expect(await page({ owners: [] })).toMatchObject({ ids: [], totalSize: 0 });
});

test('with no provider all is denied, and a tenant that is not served never falls back to the default one', async () => {
  const unguarded = await embedNode(testScope(), database, agent, { authorization: undefined });
  expect(await errorOf(client(unguarded).send('go'))).toMatchObject({ status: 403 });
  const acme = client(node, 'rest', KEYS.acmeAlice);
  expect(await errorOf(acme.call('ListTasks'))).toMatchObject({ status: 403 });
  expect(await errorOf(alice.call('ListTasks', { tenant: 'acme' }))).toMatchObject({ status: 403 });
  expect(await errorOf(acme.call('ListTasks', { tenant: 'acme' }))).toMatchObject({ fields: ['tenant'] });
  expect((await fetch(`${node.url}/acme/.well-known/agent-card.json`)).status).toBe(404);
  expect((await fetch(`${node.url}/.well-known/agent-card.json`)).status).toBe(200);
});

test("a fault in the server reaches the caller as an id, without the error's text", async () => {
  const { id } = await alice.send('go', {}, WEBHOOK);
  await expect
    .poll(() => database.query('SELECT delivered FROM a2a.push_configs WHERE task_id = $1', [id]))
    .toEqual([{ delivered: 4 }]);
  await database.query(`UPDATE a2a.push_configs SET sealed = 'damaged' WHERE task_id = $1`, [id]);
  const error = await errorOf(alice.call('GetTaskPushNotificationConfig', { taskId: id, id: 'hook' }));
  const { errorId, err } = node.logs.findLast((line) => line.errorId);
  expect(error).toMatchObject({ code: -32603, message: `Internal error. Error id: ${errorId}` });
  expect(err.message).toContain('A2A_ENCRYPTION_KEYS');
});
