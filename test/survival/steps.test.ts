import { EntitySchema } from 'typeorm';
import { describe, expect, test } from 'vitest';
import { client, stateOf, textOf } from '../support/client.js';
import { deferred } from '../support/cues.js';
import { createDatabase } from '../support/database.js';
import { embedNode } from '../support/nodes.js';
import { runAcrossNodes } from '../support/runs.js';
import { testScope } from '../support/scope.js';
import { proxyDatabase } from '../support/tcp-proxy.js';

test('results and failures go through JSON on the first run too, so both runs take the same branches', async () => {
  const seen = [];
  let calls = 0;
  await runAcrossNodes(2, async (ctx, _run, cutOff) => {
    const value = await ctx.step('value', () => ({ at: new Date(calls++), gone: undefined }));
    const nothing = await ctx.step('nothing', () => void calls++);
    const error = await ctx
      .step('fails', () =>
        Promise.reject(
          Object.assign(new TypeError(`no ${calls++}`), {
            code: 'E',
            request: { headers: { Authorization: 'secret' } },
          }),
        ),
      )
      .catch((thrown) => thrown);
    seen.push([value, nothing, { ...error, message: error.message }]);
    await cutOff();
  });
  const expected = [
    { at: '1970-01-01T00:00:00.000Z' },
    undefined,
    { name: 'TypeError', message: 'no 2', code: 'E', request: { headers: {} } },
  ];
  expect([calls, seen]).toEqual([3, [expected, expected]]);
});

test('emits outside steps are not repeated, and default ids are the same on every run', async () => {
  const { task } = await runAcrossNodes(3, async (ctx, run, cutOff) => {
    await ctx.working('one');
    await ctx.artifact('outside');
    await ctx.step('write', async () => {
      await ctx.artifact(`run ${run}`, { append: true });
      await cutOff();
      await ctx.artifact('.', { append: true });
    });
    await ctx.artifact('after');
  });
  expect(task.history.map(textOf)).toEqual(['go', 'one']);
  expect(task.artifacts.map(({ parts }) => parts)).toEqual([
    [{ text: 'outside' }],
    [{ text: 'run 3.' }],
    [{ text: 'after' }],
  ]);
});

test('of steps in parallel, the finished one stands and the one cut off is taken back', async () => {
  const { task } = await runAcrossNodes(2, async (ctx, run, cutOff) => {
    await ctx.step('heading', () =>
      ctx.artifact({ text: 'H', mediaType: 'text/html' }, { artifactId: 'slow', name: 'Slow' }),
    );
    const quick = ctx.step('quick', () => ctx.artifact(`quick ${run}`, { artifactId: 'quick', append: true }));
    await ctx.step('slow', async () => {
      await ctx.artifact({ data: run }, { artifactId: 'slow', append: true });
      if (run === 1) await ctx.artifact('only the first time', { artifactId: 'abandoned' });
      await quick;
      await cutOff();
    });
  });
  expect(Object.fromEntries(task.artifacts.map(({ artifactId, ...rest }) => [artifactId, rest]))).toEqual({
    slow: { name: 'Slow', parts: [{ text: 'H', mediaType: 'text/html' }, { data: 2 }] },
    quick: { parts: [{ text: 'quick 1' }] },
    abandoned: { parts: [{ text: '' }] },
  });
});

test('a step that returns after the abort is not recorded as a success', async () => {
  const { task, log } = await runAcrossNodes(2, async (ctx, run, cutOff) => {
    await ctx.artifact(await ctx.step('stream', async () => (await cutOff(), `run ${run}`)));
  });
  expect(task.artifacts.map(textOf)).toEqual(['run 2']);
  expect(log.flatMap(({ step }) => step?.phase ?? [])).toEqual(['started', 'started', 'finished']);
});

const append = (ctx) => ctx.artifact('x', { artifactId: 'a', append: true });

test.each([
  ['a step with no name', (ctx) => ctx.step(() => 1), /name must be a string/],
  ['a promise in place of a function', (ctx) => ctx.step('eager', Promise.resolve()), /"eager" needs a function/],
  ['ctx.changed in a step', (ctx) => ctx.step('s', () => ctx.changed('c')), /inside step "s"/],
  [
    'ending the turn in a transaction',
    (ctx) => ctx.transaction('pay', () => ctx.complete('Paid')),
    /before the transaction "pay"/,
  ],
  [
    'emitting after the step returned',
    async (ctx) => {
      const later = deferred();
      let emitted;
      await ctx.step('hasty', () => void (emitted = later.promise.then(() => append(ctx))));
      later.resolve();
      await emitted;
    },
    /"hasty" emitted after/,
  ],
])('%s fails the turn with an error that says what to do, even if caught', async (_name, misuse, cause) => {
  const { task, logs } = await runAcrossNodes(1, (ctx) => misuse(ctx).catch(() => {}));
  expect(stateOf(task)).toBe('FAILED');
  expect(logs.find(({ errorId }) => errorId).err.message).toMatch(cause);
});

describe('a transaction', () => {
  const Bill = new EntitySchema({
    name: 'Bill',
    tableName: 'bills',
    columns: { note: { type: 'text', primary: true } },
  });
  const insert = (manager, note) => manager.query('INSERT INTO bills VALUES ($1)', [note]);

  async function run(execute, options) {
    const scope = testScope();
    const database = await createDatabase();
    await database.query('CREATE TABLE bills (note text)');
    const proxy = await proxyDatabase(scope, database);
    const returned = deferred();
    const agent = {
      execute: (ctx) => returned.resolve(execute(ctx, { proxy, node }).catch((error) => error)) ?? returned.promise,
    };
    const node = await embedNode(scope, proxy, agent, { entities: [Bill], ...options });
    const task = await client(node).send('go');
    const result = await returned.promise;
    return {
      state: stateOf(task),
      result,
      texts: task.artifacts?.map(textOf),
      bills: (await database.query('SELECT note FROM bills')).map(({ note }) => note),
    };
  }

  test("commits the agent's entities and gives its result", async () => {
    const outcome = await run((ctx) => ctx.transaction('t', (manager) => manager.save(Bill, { note: 'a' })));
    expect(outcome).toEqual({ state: 'COMPLETED', result: { note: 'a' }, bills: ['a'] });
  });

  test.each([
    ['throws', () => Promise.reject(new Error('no')), /^no$/],
    ['swallows an SQL error', (manager) => manager.query('SELECT 1/0').catch(() => {}), /aborted/],
    ['runs a statement past half the lease', (manager) => manager.query('SELECT pg_sleep(60)'), /statement timeout/],
  ])('that %s is rolled back and fails its step', async (_name, then, cause) => {
    const { result, bills } = await run(
      (ctx) => ctx.transaction('t', (manager) => insert(manager, 'a').then(() => then(manager))),
      { leaseMs: 3000 },
    );
    expect([result.message, bills]).toEqual([expect.stringMatching(cause), []]);
  });

  test.each([
    ['its own statement', 'INSERT INTO bills', 2],
    ['its commit', 'COMMIT\0', 1],
  ])('that loses the answer to %s takes effect once', async (_name, statement, expectedTries) => {
    let tries = 0;
    const outcome = await run((ctx, { proxy }) =>
      ctx.transaction('t', async (manager) => {
        if (++tries === 1) void proxy.loseAnswerTo(statement);
        await insert(manager, `try ${tries}`);
        return tries;
      }),
    );
    expect(outcome).toEqual({ state: 'COMPLETED', result: expectedTries, bills: [`try ${expectedTries}`] });
  });

  test('that is the victim of a deadlock is tried again', async () => {
    let tries = 0;
    const outcome = await run((ctx) =>
      ctx.transaction('t', async (manager) => {
        await insert(manager, `try ${++tries}`);
        if (tries === 1) await manager.query('DO $$ BEGIN RAISE deadlock_detected; END $$');
      }),
    );
    expect(outcome).toMatchObject({ state: 'COMPLETED', bills: ['try 2'] });
  });

  test('that is tried again replays its inner steps, and takes back what it appended', async () => {
    let [tries, lookups] = [0, 0];
    const outcome = await run((ctx) =>
      ctx.transaction('t', async (manager) => {
        await ctx.artifact(`try ${++tries}: `, { artifactId: 'a', append: true });
        const price = await ctx.step('price', () => append(ctx).then(() => `price ${++lookups}`));
        await insert(manager, price);
        if (tries === 1) await manager.query('DO $$ BEGIN RAISE deadlock_detected; END $$');
      }),
    );
    expect(outcome).toMatchObject({ state: 'COMPLETED', bills: ['price 1'], texts: ['try 2: x'] });
  });

  test('that nobody awaits is committed before the turn ends', async () => {
    const outcome = await run(async (ctx) => void ctx.transaction('t', (manager) => insert(manager, 'a')));
    expect(outcome).toMatchObject({ state: 'COMPLETED', bills: ['a'] });
  });

  test('of a task that is canceled meanwhile is rolled back', async () => {
    const outcome = await run((ctx, { node }) =>
      ctx.transaction('t', (manager) => insert(manager, 'a').then(() => client(node).cancel(ctx.task.id))),
    );
    expect(outcome).toMatchObject({ state: 'CANCELED', result: { why: 'canceled' }, bills: [] });
  });
});
