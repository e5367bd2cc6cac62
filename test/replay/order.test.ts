import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { client, stateOf, textOf } from '../support/client.js';
import { deferred } from '../support/cues.js';
import { createDatabase } from '../support/database.js';
import { embedNode, readiness } from '../support/nodes.js';
import { runAcrossNodes } from '../support/runs.js';
import { testScope } from '../support/scope.js';

const textsOf = ({ artifacts = [] }) => artifacts.map(textOf);

test('two steps that each emit their result both show, when the turn is handed over between them', async () => {
  const scope = testScope();
  const database = await createDatabase();
  const slow = deferred();
  const execute = (ctx) =>
    Promise.all(
      Object.entries({ slow: () => slow.promise, fast: () => 'fast' }).map(async ([name, work]) =>
        ctx.artifact(await ctx.step(name, work)),
      ),
    ).then(() => ctx.step('last', () => {}));
  const first = await embedNode(scope, database, { resumable: true, execute }, { drainMs: 60_000 });
  const { id } = await client(first).start('go', { messageId: 'm' });
  await expect.poll(async () => textsOf(await client(first).get(id))).toEqual(['fast']);
  const closed = first.close();
  await expect.poll(() => readiness(first)).toMatchObject({ draining: true });
  slow.resolve('slow');
  await closed;
  const second = await embedNode(scope, database, { resumable: true, execute });
  expect(textsOf(await client(second).send('go', { messageId: 'm' }))).toEqual(['fast', 'slow']);
});

test("a race's winner stays the winner once the loser has finished too", async () => {
  const bought = [];
  const westWon = deferred();
  await runAcrossNodes(2, async (ctx, _run, cutOff) => {
    const east = ctx.step('east', () => westWon.promise.then(() => 'east'));
    const winner = await Promise.race([east, ctx.step('west', () => 'west')]);
    westWon.resolve();
    await ctx.step(`buy-${winner}`, () => bought.push(winner));
    await east;
    await ctx.step('long', cutOff);
  });
  expect(bought).toEqual(['west']);
});

test('workers that share a queue and one step name finish in the same order in every run', async () => {
  const orders = [];
  let executions = 0;
  await runAcrossNodes(3, async (ctx, _run, cutOff) => {
    const [queue, results] = [[60, 5, 10, 40, 1, 15], []];
    const worker = async () => {
      for (let ms; (ms = queue.shift());)
        results.push([ms, await ctx.step('job', () => (executions++, sleep(ms, ms)))]);
    };
    await Promise.all([worker(), worker()]);
    orders.push(results);
    await ctx.step('long', cutOff);
  });
  expect([executions, orders]).toEqual([6, [orders[0], orders[0], orders[0]]]);
  expect(orders[0].filter(([asked, got]) => asked !== got)).toEqual([]);
});

test('an emit that waits for room is not overtaken by an outcome, since a re-run would not wait', async () => {
  const orders = [];
  await runAcrossNodes(2, async (ctx, _run, cutOff) => {
    const order = [];
    await Promise.all([
      ctx.step('a', () => {}).then(async () => (await ctx.artifact('x'.repeat(300_000)), order.push('a'))),
      ctx.step('b', () => {}).then(() => order.push('b')),
    ]);
    orders.push(order);
    await ctx.step('long', cutOff);
  });
  expect(orders[1]).toEqual(orders[0]);
});

test('each use of a name, in each scope, has a key of its own that every run gives it', async () => {
  const keys = [[], []];
  await runAcrossNodes(2, (ctx, run, cutOff) => {
    let started = 0;
    const all = deferred();
    const work = async ({ idempotencyKey }) => {
      keys[run - 1].push(idempotencyKey);
      if (++started === 4) all.resolve();
      await all.promise.then(cutOff);
    };
    const pair = () => Promise.all([ctx.step('call', work), ctx.step('call', work)]);
    return Promise.all([pair(), ctx.step('outer', pair)]);
  });
  expect(new Set(keys[0]).size).toBe(4);
  expect(keys[1].sort()).toEqual(keys[0].sort());
});

test('steps that nobody awaits have run when the task completes, with all that follows from them', async () => {
  const ran = [];
  const { task } = await runAcrossNodes(1, (ctx) => {
    ['a', 'b'].forEach(async (item) => {
      await ctx.step(`fetch ${item}`, () => sleep(20));
      await ctx.step(`save ${item}`, () => void ctx.step('inner', () => sleep(20).then(() => ran.push(item))));
      await ctx.artifact(item);
    });
  });
  expect([stateOf(task), ran.sort(), textsOf(task).sort()]).toEqual(['COMPLETED', ['a', 'b'], ['a', 'b']]);
});

test('so has a step that follows an emit which was waiting for room when execute returned', async () => {
  let hasRun = false;
  await runAcrossNodes(
    1,
    (ctx) => void ctx.artifact('x'.repeat(300_000)).then(() => ctx.step('after', () => (hasRun = true))),
  );
  expect(hasRun).toBe(true);
});

test.each([
  ['an ending', (ctx) => ctx.requireInput(), 'INPUT_REQUIRED'],
  ['an ending inside a step', (ctx) => ctx.step('end', () => ctx.reject()), 'REJECTED'],
  ['a throw', () => Promise.reject(new Error('no')), 'FAILED'],
])('%s waits for open steps, and lets no more begin', async (_name, end, state) => {
  const ran = [];
  const ended = deferred();
  const { task } = await runAcrossNodes(1, async (ctx) => {
    const began = deferred();
    void (async () => {
      for (;;)
        await ctx.step(
          'poll',
          () => (began.resolve(), ended.promise.then(() => sleep(300)).then(() => ran.push('poll'))),
        );
    })();
    await began.promise;
    await end({
      ...ctx,
      requireInput: () => (ended.resolve(), ctx.requireInput()),
      reject: () => (ended.resolve(), ctx.reject()),
    }).finally(ended.resolve);
  });
  expect([stateOf(task), ran]).toEqual([state, ['poll']]);
});

test('a failed step that is never looked at fails the task, and one that is awaited late does not', async () => {
  const fails = (ctx) => ctx.step('fails', () => Promise.reject(new Error('unseen')));
  const ignored = await runAcrossNodes(1, (ctx) => void fails(ctx));
  expect([stateOf(ignored.task), ignored.logs.find(({ errorId }) => errorId).err.message]).toEqual([
    'FAILED',
    'unseen',
  ]);
  const late = await runAcrossNodes(1, async (ctx) => {
    const failing = fails(ctx);
    await ctx.step('other', () => sleep(50));
    await failing.catch(() => {});
  });
  expect(stateOf(late.task)).toBe('COMPLETED');
});

test('a referenced task is the same in every run, though it changes between them', async () => {
  const scope = testScope();
  const database = await createDatabase();
  const seen = [];
  const execute = async (ctx) => {
    if (ctx.text !== 'go') return ctx.requireInput(ctx.text);
    seen.push(ctx.referencedTasks);
    await ctx.step('long', () => seen.length === 1 && new Promise(() => {}));
  };
  const first = await embedNode(scope, database, { resumable: true, execute });
  const other = await client(first).send('before');
  const extra = { messageId: 'm', referenceTaskIds: [other.id] };
  await client(first).start('go', extra);
  await expect.poll(() => seen).toHaveLength(1);
  await client(first).send('after', { taskId: other.id });
  await first.close();
  await client(await embedNode(scope, database, { resumable: true, execute })).send('go', extra);
  expect(seen).toEqual([[other], [other]]);
});

test.each(['finished', 'cut off'])(
  'a branch that a timer set off keeps its use of a name, which was %s',
  async (fate) => {
    const keys = { alice: new Set(), bob: new Set() };
    const { task } = await runAcrossNodes(2, async (ctx, run, cutOff) => {
      const [bobBegan, alicePaid] = [deferred(), deferred()];
      const pay = (who, work) =>
        ctx.step('charge', async ({ idempotencyKey }) => {
          keys[who].add(idempotencyKey);
          await work();
          return `receipt for ${who}`;
        });
      const alice = ctx.step('lookup', () => bobBegan.promise).then(() => pay('alice', () => {}));
      void alice.then(alicePaid.resolve);
      const bob = sleep(50).then(() =>
        pay('bob', async () => (bobBegan.resolve(), await alicePaid.promise, fate === 'cut off' && cutOff())),
      );
      await ctx.artifact((await Promise.all([alice, bob])).join());
      if (run === 1) await cutOff();
    });
    expect([textsOf(task), keys.alice.size, keys.bob.size]).toEqual([['receipt for alice,receipt for bob'], 1, 1]);
  },
);

test('a drain lets later steps go on when an open one is waiting for them', async () => {
  const [began, resume, done] = [deferred(), deferred(), deferred()];
  const execute = async (ctx) => {
    void ctx.step('deadline', () => (began.resolve(), done.promise));
    await ctx.step('first', () => resume.promise);
    await ctx.step('second', () => {});
    done.resolve();
  };
  const node = await embedNode(
    testScope(),
    await createDatabase(),
    { resumable: true, execute },
    { drainMs: 600_000, leaseMs: 1000 },
  );
  await client(node).start('go');
  await began.promise;
  const closed = node.close();
  await expect.poll(() => readiness(node)).toMatchObject({ draining: true });
  resume.resolve();
  await expect(Promise.all([done.promise, closed])).resolves.toHaveLength(2);
});
