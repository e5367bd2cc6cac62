import { expect, test } from 'vitest';
import { assemble, client, collect, errorOf, message, outline } from '../support/client.js';
import { deferred } from '../support/cues.js';
import { createDatabase, logOf, storedRows } from '../support/database.js';
import { KEYS } from '../support/keys.js';
import { embedNode } from '../support/nodes.js';
import { startReceiver } from '../support/receiver.js';
import { testScope } from '../support/scope.js';

const agent = {
  async execute(ctx) {
    if (ctx.text === 'reply') return ctx.reply(ctx.task.id);
    await ctx.working('Writing');
    for (const letter of 'abc')
      await ctx.step(letter, () => ctx.artifact(letter, { artifactId: 'text', append: true }));
    if (ctx.text === 'ask') await ctx.requireInput('More?');
  },
};

async function setUp(options) {
  const scope = testScope();
  const database = await createDatabase();
  const [node] = await Promise.all(
    [1, 2].map(() => embedNode(scope, database, agent, { logRetentionMs: 100, ...options })),
  );
  const pruned = (id) => expect.poll(() => logOf(database, id)).toHaveLength(1);
  return { scope, database, node, alice: client(node), pruned };
}

test('the log of a finished task is pruned, and every way of reading the task gives what it gave before', async () => {
  const { database, alice, pruned } = await setUp();
  const waiting = await alice.send('ask');
  const reply = await alice.call('SendMessage', { message: message('reply', { messageId: 'r' }) });
  const { id } = await alice.send('ask', {}, { acceptedOutputModes: ['text/plain'] });
  const finished = await alice.send('go', { taskId: id, messageId: 'm' });
  await pruned(id);

  expect(await alice.get(id)).toEqual(finished);
  expect((await alice.get(id, 1)).history).toEqual(finished.history.slice(-1));
  expect((await alice.call('ListTasks', { includeArtifacts: true })).tasks).toEqual([finished, waiting]);
  expect((await alice.call('ListTasks')).tasks[0]).toEqual({ ...finished, artifacts: undefined });
  expect(await alice.send('go', { taskId: id, messageId: 'm' })).toEqual(finished);
  expect(await collect(alice.stream('SubscribeToTask', { id }, { headers: { 'last-event-id': '5' } }))).toEqual([
    { task: finished },
  ]);
  expect(await alice.call('SendMessage', { message: message('reply', { messageId: 'r' }) })).toEqual(reply);
  expect((await logOf(database, waiting.id)).length).toBeGreaterThan(1);
});

test.each([
  ['pruned', {}],
  ['deleted', { taskRetentionMs: 100 }],
])('nothing is %s ahead of a webhook that has not been delivered', async (_name, options) => {
  const { scope, database, alice } = await setUp(options);
  const open = deferred();
  const receiver = await startReceiver(scope, () => open.promise);
  const owed = await alice.send('go', {}, { taskPushNotificationConfig: { url: receiver.url } });
  const later = await alice.send('go');
  const isCleared = ({ id }) => logOf(database, id).then(({ length }) => length <= 1);
  await expect.poll(() => isCleared(later)).toBe(true);
  expect(await isCleared(owed)).toBe(false);
  open.resolve(200);
  await receiver.accepted('COMPLETED');
  expect([outline(receiver.events())[0], assemble(receiver.events())]).toEqual(['task SUBMITTED', { text: 'abc' }]);
  await expect.poll(() => isCleared(owed)).toBe(true);
  expect(await database.query('SELECT * FROM a2a.webhook_attempts')).toEqual([]);
});

test('with no age set, only the hidden task of a direct reply goes, once its receipt has', async () => {
  const { database, alice, pruned } = await setUp();
  const { id } = await alice.send('go');
  await alice.send('reply');
  await pruned(id);
  await database.query(`UPDATE a2a.tasks SET status_at = status_at - interval '10 years'`);
  await expect.poll(() => database.query('SELECT id FROM a2a.tasks')).toEqual([{ id }]);
});

test('with an age set, finished tasks go with their logs, in batches; unfinished ones and claims to contexts stay', async () => {
  const { database, node, alice } = await setUp({ taskRetentionMs: 100 });
  const waiting = await alice.send('ask');
  const { contextId } = await alice.send('go', { messageId: 'm' });
  await Promise.all(Array.from({ length: 450 }, () => alice.send('go')));
  await expect
    .poll(() => database.query('SELECT DISTINCT task_id AS id FROM a2a.task_events'))
    .toEqual([{ id: waiting.id }]);
  expect(await storedRows(database)).toMatchObject({ tasks: 1 });
  expect(await errorOf(alice.send('go', { messageId: 'm' }))).toMatchObject({
    reason: 'TASK_NOT_FOUND',
    message: expect.stringContaining('handled before'),
  });
  expect(await errorOf(client(node, 'rest', KEYS.bob).send('go', { contextId }))).toMatchObject({ status: 403 });
});
