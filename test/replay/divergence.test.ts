import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { client, stateOf, textOf } from '../support/client.js';
import { deferred } from '../support/cues.js';
import { createDatabase } from '../support/database.js';
import { OPERATOR_KEY } from '../support/keys.js';
import { embedNode, readiness } from '../support/nodes.js';
import { operator } from '../support/operator.js';
import { runAcrossNodes } from '../support/runs.js';
import { testScope } from '../support/scope.js';

const PATIENT = { leaseMs: 1000, operatorKey: OPERATOR_KEY };

/** A turn that has finished `charge` and was cut in `ship`, and a way to deploy other code over it. */
async function cutAfterCharge(options) {
  const scope = testScope();
  const database = await createDatabase();
  const ran = [];
  const shipping = deferred();
  let node;
  const deploy = async (code) => {
    await node?.close();
    const execute = (ctx) => code(ctx, (name) => ctx.step(name, () => void ran.push(name)));
    return (node = await embedNode(scope, database, { resumable: true, execute }, { ...PATIENT, ...options }));
  };
  await deploy(async (ctx, step) => {
    await step('charge');
    await ctx.step('ship', () => (shipping.resolve(), new Promise(() => {})));
  });
  const { id } = await client(node).start('go', { messageId: 'm' });
  await shipping.promise;
  const parkedOn = async () => (await operator(node).get(`tasks/${id}`)).task.parkedOn;
  return { id, ran, deploy, parkedOn, outcome: () => client(node).send('go', { messageId: 'm' }) };
}

const original = async (_ctx, step) => (await step('charge'), step('ship'));

test('a deployment that renames a finished step parks the turn, says so everywhere, and a rollback completes it', async () => {
  const { id, ran, deploy, parkedOn, outcome } = await cutAfterCharge();
  const renamed = await deploy((_ctx, step) => step('bill').catch(() => ran.push('catch')));
  const divergence = { expected: 'charge', asked: 'bill' };
  await expect.poll(parkedOn).toEqual(divergence);
  await expect.poll(() => readiness(renamed)).toMatchObject({ turns: 0 });
  expect(stateOf(await client(renamed).get(id))).toBe('WORKING');
  expect(renamed.logs).toContainEqual(expect.objectContaining({ taskId: id, ...divergence }));
  const metrics = await (await fetch(`${renamed.adminUrl}/metrics`)).text();
  expect(metrics).toContain('a2a_parked_steps{expected="charge",asked="bill"} 1');
  expect(metrics).toContain('a2a_turns_parked 1');

  await deploy(original);
  expect([stateOf(await outcome()), ran, await parkedOn()]).toEqual(['COMPLETED', ['charge', 'ship'], null]);
});

test.each([
  ['returns', () => {}],
  ['completes', (ctx) => ctx.complete('Done')],
  ['throws', () => Promise.reject(new Error('A bug'))],
])(
  'code that %s without a step on record writes no ending, and a node that starts tries it at once',
  async (_name, code) => {
    // With this lease, the back-off alone would outlast the test.
    const { deploy, parkedOn, outcome } = await cutAfterCharge({ leaseMs: 3_600_000 });
    await deploy(code);
    await expect.poll(parkedOn).toEqual({ expected: 'charge' });
    await deploy(original);
    expect(stateOf(await outcome())).toBe('COMPLETED');
  },
);

test('a parked turn is tried again, and fails after A2A_PARKED_MS', async () => {
  const { deploy, outcome } = await cutAfterCharge({ parkedMs: 500 });
  let runs = 0;
  await deploy(() => runs++);
  const task = await outcome();
  expect([stateOf(task), textOf(task.status.message), runs]).toEqual([
    'FAILED',
    expect.stringContaining('A2A_PARKED_MS'),
    2,
  ]);
});

test('a parked turn can be canceled', async () => {
  const { id, deploy, parkedOn } = await cutAfterCharge();
  const node = await deploy(() => {});
  await expect.poll(parkedOn).not.toBeNull();
  expect([stateOf(await client(node).cancel(id)), await parkedOn()]).toEqual(['CANCELED', null]);
});

test('ctx.changed is false where an earlier run has been, and true elsewhere and in new turns', async () => {
  const { ran, deploy, outcome } = await cutAfterCharge();
  const node = await deploy(async (ctx, step) => {
    if (ctx.changed('check')) await step('check');
    await step('charge');
    await step(ctx.changed('post') ? 'post' : 'ship');
    if (ctx.changed('thank')) await step('thank');
    if (ctx.changed('check')) await step('check again');
  });
  await outcome();
  expect(ran.splice(0)).toEqual(['charge', 'ship', 'thank']);
  await client(node).send('new');
  expect(ran).toEqual(['check', 'charge', 'post', 'thank', 'check again']);
});

test('ctx.changed stays true in the later runs of a turn that took the new way', async () => {
  const answers = [];
  await runAcrossNodes(3, async (ctx, _run, cutOff) => {
    answers.push(ctx.changed('new'));
    await ctx.step('first', () => {});
    await ctx.step('long', cutOff);
  });
  expect(answers).toEqual([true, true, true]);
});

test.each(['finished', 'cut off'])(
  "an inner step named by a model's tool call, %s before, does not run again under another name",
  async (fate) => {
    let refunds = 0;
    const { task } = await runAcrossNodes(
      2,
      async (ctx, run, cutOff) => {
        const loop = async () => {
          await ctx.step(`call_${run}`, () => (refunds++, fate === 'cut off' && cutOff()));
          await cutOff();
        };
        await ctx.step('agent loop', loop).catch((error) => ctx.fail(`${error.name}: ${error.message}`));
      },
      PATIENT,
    );
    expect([refunds, textOf(task.status.message)]).toEqual([
      1,
      expect.stringMatching(/^StepDiverged: .*"agent loop".*"call_1".*"call_2"/),
    ]);
  },
);

test('code that is only slow to reach its next step gets the time that it took before', async () => {
  const execute = async (ctx, _run, cutOff) => {
    const title = ctx.step('title', () => saved.promise.then(cutOff));
    await sleep(2000);
    await ctx.step('save', () => {});
    saved.resolve();
    await title;
  };
  const saved = deferred();
  const { task, log } = await runAcrossNodes(2, execute, PATIENT);
  expect([stateOf(task), log.filter(({ release }) => release?.reason === 'parked')]).toEqual(['COMPLETED', []]);
});

test('a step that was cut off last can be renamed, and is not missed in any later run', async () => {
  const { task } = await runAcrossNodes(3, async (ctx, run, cutOff) => {
    await ctx.step(run === 1 ? 'hangs' : 'mended', () => run === 1 && cutOff());
    await ctx.step('long', cutOff);
  });
  expect(stateOf(task)).toBe('COMPLETED');
});
