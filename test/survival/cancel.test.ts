import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import pg from 'pg';
import { expect, test } from 'vitest';
import { client, outline, stateOf, textOf } from '../support/client.js';
import { deferred } from '../support/cues.js';
import { createDatabase, logOf } from '../support/database.js';
import { embedNode } from '../support/nodes.js';
import { testScope } from '../support/scope.js';

async function startTwo(agent, options) {
  const scope = testScope();
  const database = await createDatabase();
  const [a, b] = await Promise.all([1, 2].map(() => embedNode(scope, database, agent, options)));
  return { a: client(a), b: client(b), database };
}

test('a task that waits for input is cleaned up once, with its last message and caller', async () => {
  const cleaned = [];
  const onCancel = (ctx) => cleaned.push([ctx.text, ctx.caller.id, stateOf(ctx.task)]);
  const { a, b, database } = await startTwo({ execute: (ctx) => ctx.requireInput('Which?'), onCancel });
  await b.cancel((await a.send('go')).id);
  await expect.poll(() => database.query('SELECT duty FROM a2a.tasks')).toEqual([{ duty: null }]);
  expect(cleaned).toEqual([['go', 'alice', 'CANCELED']]);
});

test('a cancel gets through to an agent that streams as fast as it can', async () => {
  const stopped = deferred();
  const { a, b } = await startTwo({
    async execute(ctx) {
      while (!ctx.signal.aborted) await ctx.artifact('x', { artifactId: 'a', append: true });
      stopped.resolve(ctx.signal.reason.why);
    },
  });
  const { id } = await a.start('go');
  const canceled = await b.cancel(id);
  expect([stateOf(canceled), await stopped.promise]).toEqual(['CANCELED', 'canceled']);
  expect(await a.get(id)).toEqual(canceled);
});

test('after a cancel, neither a listener that throws nor a step retried in a loop harms the node', async () => {
  const stopped = deferred();
  const { a, b } = await startTwo({
    async execute(ctx) {
      const removed = () => stopped.resolve('a removed listener was called');
      ctx.signal.addEventListener('abort', removed);
      ctx.signal.removeEventListener('abort', removed);
      ctx.signal.addEventListener('abort', () => JSON.parse('throws'));
      await once(ctx.signal, 'abort');
      let hasYielded = false;
      setImmediate(() => (hasYielded = true));
      for (let tries = 0; tries < 1000 && !hasYielded; tries++)
        await ctx.step(`try-${tries}`, () => {}).catch(() => {});
      stopped.resolve(hasYielded);
    },
  });
  await b.cancel((await a.start('go')).id);
  expect(await stopped.promise).toBe(true);
});

test("a cancel that waits for a frozen node's lock holds up no other write", async () => {
  const { a, database } = await startTwo({ execute: (ctx) => ctx.requireInput() });
  const { id } = await a.send('go');
  const frozen = new pg.Client(database.url);
  await frozen.connect();
  await frozen.query('BEGIN; SELECT FROM a2a.tasks FOR NO KEY UPDATE');
  const canceling = a.cancel(id);
  const waiters = () =>
    database.query(`SELECT FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'`);
  await expect.poll(waiters).toHaveLength(1);
  expect(stateOf(await a.send('another'))).toBe('INPUT_REQUIRED');
  await frozen.end();
  expect(stateOf(await canceling)).toBe('CANCELED');
});

test('a race between a cancel and completion has one winner, for the canceller, subscribers and the log alike', async () => {
  const finish = new Map();
  const cleaned = new Set();
  const { a, b, database } = await startTwo({
    execute: (ctx) => finish.get(ctx.text).promise,
    onCancel: (ctx) => cleaned.add(ctx.task.id),
  });
  const canceled = new Set();
  for (let round = 0; round < 30; round++) {
    finish.set(String(round), deferred());
    const { id } = await a.start(String(round));
    const subscriptions = await Promise.all([a.subscribe(id), b.subscribe(id)]);
    const [told] = await Promise.all([
      b.cancel(id).then(stateOf, ({ reason }) => reason === 'TASK_NOT_CANCELABLE' && 'COMPLETED'),
      sleep(round / 3).then(finish.get(String(round)).resolve),
    ]);
    for (const { rest } of subscriptions) expect(outline(await rest()).at(-1)).toBe(told);
    const states = (await logOf(database, id)).flatMap(({ statusUpdate }) =>
      statusUpdate ? stateOf(statusUpdate) : [],
    );
    expect(states.filter((state) => state !== 'WORKING')).toEqual([told]);
    if (told === 'CANCELED') canceled.add(id);
  }
  await expect.poll(() => cleaned).toEqual(canceled);
});

test('a turn past its deadline is aborted and fails, whatever it then returns', async () => {
  const aborted = deferred();
  const execute = async (ctx) => {
    await once(ctx.signal, 'abort');
    aborted.resolve(ctx.signal.reason.why);
    await ctx.complete('cut short');
  };
  const { a } = await startTwo({ execute }, { turnTimeoutMs: 200 });
  const task = await a.send('go');
  expect([stateOf(task), textOf(task.status.message)]).toEqual([
    'FAILED',
    'The turn did not finish within its deadline of 200 ms.',
  ]);
  expect(await aborted.promise).toBe('deadline');
});
