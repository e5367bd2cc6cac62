import { expect, test } from 'vitest';
import { RESUMABLE_STREAMS } from '@a2a/protocol';
import { relayOf } from '@a2a/runtime';
import { assemble, client, errorOf, message, stateOf, textOf } from '../support/client.js';
import { deferred } from '../support/cues.js';
import { createDatabase, logOf } from '../support/database.js';
import { embedNode } from '../support/nodes.js';
import { startReceiver } from '../support/receiver.js';
import { runAcrossNodes } from '../support/runs.js';
import { testScope } from '../support/scope.js';

/** Streams as many tokens of four bytes as the message says. */
const talker = {
  resumable: true,
  async execute(ctx) {
    await ctx.step('answer', async () => {
      for (let token = 0; token < Number(ctx.text); token++) await ctx.artifact('tok ', { append: true });
    });
    await ctx.requireInput('More?');
  },
};
const start = async (agent, options) => {
  const database = await createDatabase();
  return { database, alice: client(await embedNode(testScope(), database, agent, options)) };
};
const checkpointsIn = (database) => database.query('SELECT version, is_base FROM a2a.checkpoints ORDER BY version');
const lengthsOf = ({ artifacts }) => artifacts.map((artifact) => textOf(artifact).length);

test('a conversation with 1.3 MB of streamed text goes on under the default limit', async () => {
  const { alice } = await start(talker);
  const { id } = await alice.send('325000');
  expect(lengthsOf(await alice.send('1', { taskId: id }))).toEqual([1_300_000, 4]);
});

test('the limit counts content: streamed text takes its own size, not fifty times as much', async () => {
  const { alice } = await start(talker, { maxTaskBytes: 20_000 });
  const { id } = await alice.send('2000');
  expect(lengthsOf(await alice.send('2000', { taskId: id }))).toEqual([8000, 8000]);
  expect(textOf((await alice.send('2000', { taskId: id })).status.message)).toContain('A2A_MAX_TASK_BYTES');
});

test("step results count towards the limit across turns, and so does a request's metadata", async () => {
  const execute = (ctx) => ctx.step('fetch', () => 'x'.repeat(Number(ctx.text))).then(() => ctx.requireInput());
  const { alice } = await start({ resumable: true, execute }, { maxTaskBytes: 100_000 });
  const { id } = await alice.send('60000');
  const withMetadata = alice.call('SendMessage', {
    message: message('1', { taskId: id }),
    metadata: { x: 'x'.repeat(60_000) },
  });
  expect(await errorOf(withMetadata)).toMatchObject({
    status: 413,
    message: expect.stringContaining('A2A_MAX_TASK_BYTES'),
  });
  const task = await alice.send('60000', { taskId: id });
  expect([stateOf(task), textOf(task.status.message)]).toEqual([
    'FAILED',
    expect.stringContaining('A2A_MAX_TASK_BYTES'),
  ]);
});

test('what a takeover takes back no longer counts', async () => {
  const execute = (ctx, _run, cutOff) => ctx.step('write', () => ctx.artifact('x'.repeat(60_000)).then(cutOff));
  expect(stateOf((await runAcrossNodes(3, execute, { maxTaskBytes: 100_000 })).task)).toBe('COMPLETED');
});

test('every reader gets the same from a checkpoint and its tail, also as of an event before the checkpoint', async () => {
  const { alice, database } = await start(talker);
  const first = await alice.send('1000');
  await expect.poll(() => checkpointsIn(database)).toHaveLength(1);
  const second = await alice.send('2', { taskId: first.id });
  expect(lengthsOf(second)).toEqual([4000, 8]);
  expect(await alice.get(first.id)).toEqual(second);
  expect((await alice.call('ListTasks', { includeArtifacts: true })).tasks).toEqual([second]);
  expect((await alice.call('ListTasks')).tasks).toEqual([{ ...second, artifacts: undefined }]);
  const { snapshot, events } = await alice.subscribe(first.id, { headers: { 'last-event-id': '10' } });
  await events.return();
  expect(lengthsOf(snapshot)).toEqual([20]);
});

test('an open conversation is pruned behind its checkpoint and goes on, and a reader from before gets a snapshot', async () => {
  const { alice, database } = await start(talker, { logRetentionMs: 100 });
  const first = await alice.send('1000');
  await expect.poll(() => logOf(database, first.id)).toHaveLength(2);
  expect(await alice.get(first.id)).toEqual(first);
  const headers = { 'last-event-id': '10', 'a2a-extensions': RESUMABLE_STREAMS };
  const subscription = await alice.subscribe(first.id, { headers });
  const second = await alice.send('1000', { taskId: first.id });
  expect(lengthsOf(second)).toEqual([4000, 4000]);
  await expect.poll(() => logOf(database, first.id)).toHaveLength(2);
  expect(await checkpointsIn(database)).toMatchObject([{ is_base: true }]);
  await alice.cancel(first.id);
  expect(assemble([{ task: subscription.snapshot }, ...(await subscription.rest())])).toEqual(
    assemble([{ task: second }]),
  );
  await expect.poll(() => checkpointsIn(database)).toEqual([]);
});

test('an open conversation is not pruned ahead of its webhook', async () => {
  const { alice, database } = await start(talker, { logRetentionMs: 100 });
  const open = deferred();
  const receiver = await startReceiver(testScope(), () => open.promise);
  const owed = await alice.send('1000', {}, { taskPushNotificationConfig: { url: receiver.url } });
  const later = await alice.send('1000');
  await expect.poll(() => logOf(database, later.id)).toHaveLength(2);
  expect((await logOf(database, owed.id)).length).toBeGreaterThan(1000);
  open.resolve(200);
  await expect.poll(() => logOf(database, owed.id)).toHaveLength(2);
});

test('a turn that is pruned in mid-step is taken over from its checkpoint', async () => {
  const scope = testScope();
  const database = await createDatabase();
  let lookups = 0;
  const agent = (isCut) => ({
    resumable: true,
    async execute(ctx) {
      await ctx.artifact(`lookup ${await ctx.step('look up', () => ++lookups)}, `, { artifactId: 'a', append: true });
      await ctx.step('write', async () => {
        await ctx.artifact(isCut ? 'x'.repeat(100_000) : 'whole', { artifactId: 'a', append: true });
        if (isCut) await new Promise(() => {});
      });
    },
  });
  const first = await embedNode(scope, database, agent(true), { logRetentionMs: 100 });
  const { id } = await client(first).start('go', { messageId: 'm' });
  await expect
    .poll(() =>
      client(first)
        .get(id)
        .then(() => checkpointsIn(database)),
    )
    .toMatchObject([{ is_base: true }]);
  await first.close();
  const task = await client(await embedNode(scope, database, agent(false))).send('go', { messageId: 'm' });
  expect(task.artifacts.map(textOf)).toEqual(['lookup 1, whole']);
});

test('a listing without artifacts has the metadata that an artifact update gave the task', async () => {
  const execute = async (ctx) => {
    await ctx.step('show', () => {});
    const artifact = { artifactId: 'a', parts: [{ text: 'x' }] };
    relayOf(ctx).publish({ artifactUpdate: { taskId: ctx.task.id, artifact, metadata: { cost: 3 } } });
    await expect.poll(async () => (await alice.get(ctx.task.id)).artifacts).toBeDefined();
  };
  const { alice } = await start({ execute });
  await alice.send('go');
  expect((await alice.call('ListTasks')).tasks).toMatchObject([{ metadata: { cost: 3 } }]);
});
