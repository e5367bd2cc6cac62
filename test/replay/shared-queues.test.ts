import { AsyncResource } from 'node:async_hooks';
import { expect, test } from 'vitest';
import { client, stateOf, textOf } from '../support/client.js';
import { deferred } from '../support/cues.js';
import { createDatabase } from '../support/database.js';
import { embedNode } from '../support/nodes.js';
import { runAcrossNodes } from '../support/runs.js';
import { testScope } from '../support/scope.js';

/** Starts each job from the one before it, and so in that one's async context, as p-queue does. */
function leakyQueue() {
  const jobs = [];
  const drain = async () => {
    for (; jobs.length > 0; jobs.shift()) await jobs[0]();
  };
  const add = (job) => new Promise((resolve, reject) => jobs.push(() => job().then(resolve, reject)) === 1 && drain());
  return { add, jobs };
}

/** Two turns whose jobs queue together, so that the second runs in the first's context. */
async function startBoth(agent) {
  const scope = testScope();
  const database = await createDatabase();
  const queue = leakyQueue();
  const open = deferred();
  const deploy = (run) => {
    const enqueue = (job) => queue.add(() => open.promise.then(job));
    return embedNode(scope, database, { resumable: true, execute: (ctx) => agent(ctx, enqueue, run) });
  };
  const node = await deploy(1);
  for (const [index, text] of ['first', 'second'].entries()) {
    await client(node).start(text, { messageId: text });
    await expect.poll(() => queue.jobs).toHaveLength(index + 1);
  }
  open.resolve();
  return { node, deploy, outcome: (on, text) => client(on).send(text, { messageId: text }) };
}

test.each([
  ['inside a step', (ctx, enqueue, write) => ctx.step('answer', () => enqueue(write))],
  ['around a step', (ctx, enqueue, write) => enqueue(() => ctx.step('answer', () => {}).then(write))],
])('output that went through a shared queue %s is there once after a takeover', async (_name, answer) => {
  let held = 0;
  const { node, deploy, outcome } = await startBoth(async (ctx, enqueue, run) => {
    const write = (text = ctx.text) => ctx.artifact(text, { artifactId: 'a', append: true });
    await answer(ctx, enqueue, () => write());
    await ctx.step('long', () => run === 1 && new Promise(() => held++));
    await write('!');
  });
  await expect.poll(() => held).toBe(2);
  await node.close();
  const next = await deploy(2);
  for (const text of ['first', 'second'])
    expect((await outcome(next, text)).artifacts.map(textOf)).toEqual([`${text}!`]);
});

test("an error that one turn leaves uncaught in another's context does not fail that other", async () => {
  const thrown = deferred();
  const { node, outcome } = await startBoth(async (ctx, enqueue) => {
    const job = async () => {
      await ctx.working();
      if (ctx.text === 'second') setTimeout(() => (thrown.resolve(), JSON.parse('{')));
    };
    await ctx.step('answer', () => enqueue(job));
    await thrown.promise;
  });
  expect(stateOf(await outcome(node, 'first'))).toBe('COMPLETED');
  expect(node.logs.map(({ msg }) => msg)).toContain('An error was left uncaught in code that several turns share');
});

test('where the step cannot be told, the turn fails with advice, and following it works', async () => {
  const run = (wrap) => {
    const queue = leakyQueue();
    return runAcrossNodes(1, async (ctx) => {
      const all = deferred();
      const steps = ['a', 'b', 'c'].map((name, index) =>
        ctx.step(name, () => {
          const job = () => Promise.all([all.promise, steps[index - 1]]).then(() => ctx.artifact(name));
          if (name === 'c') all.resolve();
          return queue.add(wrap(job));
        }),
      );
      await Promise.all(steps);
    });
  };
  const { logs } = await run((job) => job);
  expect(logs.find(({ errorId }) => errorId).err.message).toContain('AsyncResource.bind');
  expect((await run(AsyncResource.bind)).task.artifacts.map(textOf)).toEqual(['a', 'b', 'c']);
});
