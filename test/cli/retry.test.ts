import { beforeAll, expect, test, vi } from 'vitest';
import { readSettings, withTaskAdmin } from '@a2a/server';
import { client, errorOf, stateOf } from '../support/client.js';
import { deferred } from '../support/cues.js';
import { logOf } from '../support/database.js';
import { artifactTexts, said, startDesk } from '../support/desk.js';
import { KEYS } from '../support/keys.js';
import { runCommand } from '../support/nodes.js';
import { suiteScope, testScope } from '../support/scope.js';

const scope = suiteScope();
let desk;
beforeAll(
  async () => void (desk = await startDesk(scope, { agents: { callee: {}, stubborn: { cancelable: false } } })),
);
const retry = (id, { database } = desk) =>
  withTaskAdmin(readSettings({ databaseUrl: database.url }, {}), (admin) => admin.retry(id));
const command = ({ database }, ...args) => runCommand({ A2A_DATABASE_URL: database.url }, 'retry', ...args);

async function retried(id) {
  const { retryId } = await retry(id);
  await expect.poll(async () => (await desk.rowOf(retryId)).finished).toBe(true);
  return desk.alice.get(retryId);
}

/** Steps that note their runs, and fail while their name is in `broken`. */
function workshop(...names) {
  const [broken, runs, keys] = [new Set(names), [], {}];
  const step = (ctx, name, options) =>
    ctx.step(
      name,
      async ({ idempotencyKey }) => {
        runs.push(name);
        (keys[name] ??= new Set()).add(idempotencyKey);
        await ctx.artifact(name, { artifactId: 'log', append: true });
        if (broken.has(name)) throw new Error(`${name} is down`);
      },
      options,
    );
  return { broken, runs, keys, step };
}

test('a retry keeps what had finished, runs the failed step again with its key, and belongs to the same caller', async () => {
  const { broken, runs, keys, step } = workshop('ship');
  const asked = await desk.alice.send(
    desk.script(async (ctx) => {
      await step(ctx, 'charge');
      const { text } = await ctx.ask('where', 'Where to?');
      const count = await ctx.memory.update('orders', (n = 0) => n + 1);
      await step(ctx, 'ship', { retry: { attempts: 2, delay: 1 } });
      await ctx.complete(`order ${count} to ${text}`);
    }),
  );
  const failed = await desk.alice.send('Oslo', { taskId: asked.id });
  const again = await retried(failed.id);
  expect([stateOf(failed), stateOf(again)]).toEqual(['FAILED', 'FAILED']);
  broken.clear();
  const task = await retried(again.id);
  expect([said(task), artifactTexts(task)]).toEqual(['COMPLETED order 1 to Oslo', ['chargeship']]);
  expect([runs, keys.ship.size]).toEqual([['charge', ...Array(5).fill('ship')], 1]);
  expect(task).toMatchObject({
    contextId: failed.contextId,
    metadata: { 'urn:a2a-cluster:retry-of': { taskId: again.id } },
  });
  expect((await errorOf(client(desk.nodes[0], 'rest', KEYS.bob).get(task.id))).message).toContain('does not exist');
  expect([await desk.alice.get(failed.id), await retry(failed.id)]).toEqual([
    failed,
    { retryId: again.id, isNew: false },
  ]);
});

test('a failure that was handled stands, and steps that followed the fatal one are neither needed nor repeated', async () => {
  const { broken, runs, step } = workshop('cache', 'send');
  const failed = await desk.alice.send(
    desk.script(async (ctx) => {
      await step(ctx, 'cache').catch(() => step(ctx, 'source'));
      try {
        await step(ctx, 'send');
      } catch (error) {
        await step(ctx, 'alert');
        throw new Error('Not sent', { cause: error });
      } finally {
        await step(ctx, 'tidy');
      }
    }),
  );
  broken.clear();
  const task = await retried(failed.id);
  expect([stateOf(task), runs]).toEqual(['COMPLETED', ['cache', 'source', 'send', 'alert', 'tidy', 'send']]);
  expect(artifactTexts(task)).toEqual(['sourcesendtidy']);
});

test('a failed callee goes on from its own journal', async () => {
  const { broken, runs, keys, step } = workshop('second');
  const callee = desk.script((ctx) => step(ctx, 'first').then(() => step(ctx, 'second')));
  const failed = await desk.alice.send(
    desk.script(async (ctx) => ctx.complete((await ctx.call('c', 'callee', callee, { stream: true })).text)),
  );
  broken.clear();
  const task = await retried(failed.id);
  expect([said(task), runs, keys.second.size]).toEqual(['COMPLETED firstsecond', ['first', 'second', 'second'], 1]);
  expect(artifactTexts(task).filter(Boolean)).toEqual(['firstsecond']);
});

test.each([
  ['asleep', (ctx) => ctx.sleep('settle', ctx.task.metadata['urn:a2a-cluster:retry-of'] ? 1 : '1h')],
  ['between turns', (ctx) => ctx.task.metadata['urn:a2a-cluster:retry-of'] ?? ctx.requireInput('More?')],
])('a callee that was canceled with its caller while %s does not repeat its steps', async (_name, rest) => {
  const { broken, runs, step } = workshop('email');
  const callee = desk.script((ctx) => step(ctx, 'refund').then(() => rest(ctx)));
  const refunded = (id) =>
    vi.waitUntil(async () => (await desk.calleesOf(id)).some(({ duty }) => duty !== 'turn'), { timeout: 30_000 });
  const failed = await desk.alice.send(
    desk.script((ctx) =>
      Promise.all([
        ctx.call('c', 'callee', callee, { onQuestion: () => new Promise(() => undefined) }),
        ctx.step('later', () => refunded(ctx.task.id)).then(() => step(ctx, 'email')),
      ]),
    ),
  );
  broken.clear();
  expect([stateOf(failed), stateOf(await retried(failed.id)), runs]).toEqual([
    'FAILED',
    'COMPLETED',
    ['refund', 'email', 'email'],
  ]);
});

test('a callee that could not be canceled is waited for, and its result is kept', async () => {
  const [runs, release] = [[], deferred()];
  const callee = desk.script((ctx) => release.promise.then(() => ctx.complete(`run ${runs.push(ctx.task.id)}`)));
  const failed = await desk.alice.send(
    desk.script(async (ctx) => ctx.complete((await ctx.call('c', 'stubborn', callee, { timeout: 300 })).text)),
  );
  const early = await retried(failed.id);
  expect(desk.causeOf(early)).toMatch(/its earlier task .* is still running/);
  release.resolve();
  await desk.reaches((await desk.calleesOf(failed.id))[0].id, 'COMPLETED');
  expect(said(await retried(early.id))).toBe('COMPLETED run 1');
});

test('a call whose question came after its caller had thrown gets a new callee', async () => {
  const { broken, step } = workshop('bad');
  const [thrown, heard] = [deferred(), deferred()];
  const callee = desk.script(async (ctx) => {
    await ctx.step('until thrown', () => thrown.promise);
    await ctx.complete((await ctx.ask('q', 'Which?')).text);
  });
  const { id } = await desk.alice.start(
    desk.script(async (ctx) => {
      const [{ text }] = await Promise.all([
        ctx.call('c', 'callee', callee, { onQuestion: () => 'blue' }),
        ctx.step('slow', () => heard.promise),
        step(ctx, 'bad').finally(thrown.resolve),
      ]);
      await ctx.complete(text);
    }),
  );
  await expect
    .poll(() => logOf(desk.database, id))
    .toContainEqual({ step: expect.objectContaining({ name: 'c', phase: 'finished' }) });
  heard.resolve();
  await desk.reaches(id, 'FAILED');
  broken.clear();
  expect(said(await retried(id))).toBe('COMPLETED blue');
});

test('a callee is left to its caller, unless that has completed', async () => {
  const callee = desk.script((ctx) => ctx.fail());
  const calleeOf = async (execute) => (await desk.calleesOf((await desk.alice.send(desk.script(execute))).id))[0].id;
  await expect(retry(await calleeOf((ctx) => ctx.call('c', 'callee', callee)))).rejects.toThrow(
    'which has not completed',
  );
  expect((await retry(await calleeOf((ctx) => ctx.call('c', 'callee', callee).catch(() => undefined)))).isNew).toBe(
    true,
  );
});

test('the command takes a task or a time, and says why it cannot', async () => {
  const own = await startDesk(testScope());
  const failing = own.script((ctx) => ctx.task.metadata?.['urn:a2a-cluster:retry-of'] ?? ctx.fail());
  const calling = own.script((ctx) => ctx.call('c', 'callee', failing));
  const [old, first, second, fine] = await Promise.all(
    [failing, failing, calling, own.script(() => undefined)].map((text) => own.alice.send(text)),
  );
  await own.database.query(`UPDATE a2a.tasks SET status_at = now() - interval '3 hours' WHERE id = $1`, [old.id]);
  const { retryId } = await retry(first.id, own);
  const [since, again, ...refusals] = await Promise.all([
    command(own, '--since', '2h', '--json'),
    command(own, first.id),
    command(own, fine.id),
    command(own, '--since', 'yesterday'),
    command(own),
  ]);
  expect(JSON.parse(since.output)).toEqual([{ taskId: second.id, retryId: expect.any(String), isNew: true }]);
  expect(again).toEqual({ code: 0, output: `${first.id} was run again before, as ${retryId}` });
  expect(refusals).toEqual([
    { code: 1, output: 'The task cannot be run again: it is COMPLETED, and has not failed' },
    { code: 2, output: expect.stringContaining('--since must be a duration') },
    { code: 2, output: 'Give either a task id or --since' },
  ]);
});

test('a task whose journal has been pruned is refused', async () => {
  const own = await startDesk(testScope(), { logRetentionMs: 100 });
  const { id } = await own.alice.send(own.script((ctx) => ctx.fail()));
  await expect.poll(async () => (await own.rowOf(id)).pruned).toBe(true);
  await expect(retry(id, own)).rejects.toThrow('its journal was pruned');
});
