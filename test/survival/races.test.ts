import { setTimeout as sleep } from 'node:timers/promises';
import { beforeAll, expect, test } from 'vitest';
import { message, stateOf, textOf } from '../support/client.js';
import { startCues } from '../support/cues.js';
import { createDatabase, logOf } from '../support/database.js';
import { clientOf } from '../support/desk.js';
import { fixture, spawnNode } from '../support/nodes.js';
import { seeded } from '../support/random.js';
import { suiteScope, testScope } from '../support/scope.js';
import { createWitness } from '../support/witness.js';

const ROUNDS = 200;
const SWEEP_MS = 20;
/** A run that has only waited for this long is dropped. */
const DROP_MS = 200;

const scope = suiteScope();
let database, witness, near, far;

beforeAll(async () => {
  database = await createDatabase();
  witness = createWitness(scope);
  const start = (settings) =>
    spawnNode(scope, database, { ...witness.settings, ...settings }, fixture('racing-agents.mjs'));
  [near, far] = await Promise.all([
    start({ A2A_NODE_ID: 'near' }),
    // A node looks for queued turns ten times in a lease, and a callee must begin before its caller is dropped.
    start({ A2A_NODE_ID: 'far', A2A_LEASE_MS: '1000', A2A_MAX_ATTEMPTS: '1000' }),
  ]);
});

/**
 * Plays many rounds at once, each with a delay near the one at which the race turns. A round says whether it came
 * first. That moves the delays of later rounds, so they find the turning point on a machine of any speed.
 */
async function sweep({ aroundMs, atOnce }, play) {
  const random = seeded(aroundMs);
  let [aimMs, left] = [aroundMs, ROUNDS];
  const lane = async (_, index) => {
    await sleep((index * aroundMs) / atOnce);
    while (left-- > 0) {
      const cameFirst = await play(aimMs - SWEEP_MS + random.below(2 * SWEEP_MS));
      aimMs += cameFirst ? 1 : -1;
    }
  };
  await Promise.all(Array.from({ length: atOnce }, lane));
}

const until = (time) => sleep(Math.max(0, time - Date.now()));
const reportOf = (task) => JSON.parse(textOf(task.artifacts[0]));
const rowsOf = (column, ids) => database.query(`SELECT * FROM a2a.tasks WHERE ${column} = ANY ($1)`, [ids]);
const reachesRow = (id, fields) => expect.poll(() => rowsOf('id', [id])).toMatchObject([fields]);

/** Sending the same message again waits for its task. A wake-up that is lost shows as the time-out of that. */
async function sendAndWait(sender, sent) {
  return (await sender.call('SendMessage', { message: sent }, { signal: AbortSignal.timeout(30_000) })).task;
}

async function heldCues() {
  const cues = await startCues(testScope());
  cues.hold('hold');
  return cues;
}

/** Has one node ask, answers on the other once `beforeAnswer` is over, and checks that all agree on the outcome. */
async function askAndAnswer(script, beforeAnswer, cues) {
  const [asking, answering] = [clientOf(near, 'asker'), clientOf(far, 'asker')];
  const first = message(JSON.stringify(script), cues?.extra);
  const asked = await sendAndWait(asking, first);
  await beforeAnswer(asked);
  const answer = message(`yes to ${asked.id}`, { taskId: asked.id });
  const isAccepted = await answering
    .call('SendMessage', { message: answer, configuration: { returnImmediately: true } })
    .then(
      () => true,
      (error) => (error.reason === 'UNSUPPORTED_OPERATION' ? false : Promise.reject(error)),
    );
  cues?.release('hold');
  const task = await sendAndWait(asking, first);
  const { got, wasDropped } = reportOf(task);
  expect({
    state: stateOf(task),
    got,
    history: task.history.filter(({ role }) => role === 'ROLE_USER').map(textOf),
  }).toEqual({
    state: 'COMPLETED',
    got: isAccepted ? textOf(answer) : 'nothing',
    history: (isAccepted ? [first, answer] : [first]).map(textOf),
  });
  return { isAccepted, wasDropped };
}

const afterQuestion = (ms) => (asked) => until(Date.parse(asked.status.timestamp) + ms);
const onceAsleep = ({ id }) => reachesRow(id, { duty: 'sleep' });
const onceEnded = ({ id }) => reachesRow(id, { finished: true });

function expectRunsToAgree() {
  const got = new Map();
  const differing = witness.read().filter((note) => {
    if (note.got && !got.has(note.task)) got.set(note.task, note.got);
    return note.got && note.got !== got.get(note.task);
  });
  expect(differing).toEqual([]);
}

test.each([
  { when: 'while the run is live', timeout: 120, atOnce: 15, beforeSureAnswer: () => {} },
  { when: 'once the run has been dropped', timeout: 600, atOnce: 50, beforeSureAnswer: onceAsleep },
])('of an answer and its time-out exactly one counts, $when', async ({ timeout, atOnce, beforeSureAnswer }) => {
  expect(await askAndAnswer({ timeout: '1h' }, beforeSureAnswer)).toMatchObject({ isAccepted: true });
  expect(await askAndAnswer({ timeout }, onceEnded)).toMatchObject({ isAccepted: false });
  await sweep(
    { aroundMs: timeout, atOnce },
    async (ms) => (await askAndAnswer({ timeout }, afterQuestion(ms))).isAccepted,
  );
  expectRunsToAgree();
});

test('an answer that comes as its turn goes to sleep wakes it', async () => {
  expect(await askAndAnswer({ isHeld: true }, () => {}, await heldCues())).toEqual({
    isAccepted: true,
    wasDropped: false,
  });
  expect(await askAndAnswer({}, onceAsleep)).toEqual({ isAccepted: true, wasDropped: true });
  await sweep({ aroundMs: DROP_MS, atOnce: 20 }, async (ms) => {
    const { isAccepted, wasDropped } = await askAndAnswer({}, afterQuestion(ms));
    expect(isAccepted).toBe(true);
    return !wasDropped;
  });
  expectRunsToAgree();
});

test('a callee that ends on another node as its caller goes to sleep wakes it', async () => {
  const waiter = clientOf(near, 'waiter');
  const calleeOf = new Map();
  const play = async (script, extra, meanwhile) => {
    const sent = message(JSON.stringify(script), extra);
    await meanwhile?.(await waiter.start(textOf(sent), sent));
    const task = await sendAndWait(waiter, sent);
    expect(stateOf(task)).toBe('COMPLETED');
    calleeOf.set(task.id, reportOf(task).got);
    return reportOf(task).wasDropped;
  };

  const [callerCues, calleeCues] = [await heldCues(), await heldCues()];
  const releaseCaller = async ({ id }) => {
    const hasResult = ({ step }) => step?.kind === 'call' && step.phase === 'finished';
    await expect.poll(async () => (await logOf(database, id)).some(hasResult)).toBe(true);
    callerCues.release('hold');
  };
  const releaseCallee = (task) => onceAsleep(task).then(() => calleeCues.release('hold'));
  expect(await play({ afterMs: 0, isHeld: true }, callerCues.extra, releaseCaller)).toBe(false);
  expect(await play({ afterMs: 0, ...calleeCues.extra.metadata }, {}, releaseCallee)).toBe(true);
  await sweep({ aroundMs: DROP_MS - 30, atOnce: 20 }, async (afterMs) => !(await play({ afterMs })));

  const callees = await rowsOf('parent_id', [...calleeOf.keys()]);
  expect(callees.map(({ parent_id, id, state }) => [parent_id, id, state]).sort()).toEqual(
    [...calleeOf].map((ids) => [...ids, 'TASK_STATE_COMPLETED']).sort(),
  );
});

test('a cancel that comes as a call is made leaves no callee running', async () => {
  const [starting, canceling] = [clientOf(near, 'caller'), clientOf(far, 'caller')];
  const calleesOf = new Map();
  const play = async (script, beforeCancel, extra) => {
    const target = calleesOf.size % 2 ? 'near' : 'far';
    const { id } = await starting.start(JSON.stringify({ ...script, target }), extra);
    await beforeCancel(id);
    expect(stateOf(await canceling.cancel(id))).toBe('CANCELED');
    const callees = (await canceling.get(id)).metadata?.['urn:a2a-cluster:callees'] ?? [];
    calleesOf.set(
      id,
      callees.map(({ taskId }) => taskId),
    );
    return callees.length;
  };

  const cues = await heldCues();
  const onceCalled = (id) =>
    expect.poll(() => rowsOf('parent_id', [id])).toMatchObject([{ lease: expect.any(String) }]);
  expect(await play({ isHeld: true }, () => cues.reached('hold'), cues.extra)).toBe(0);
  expect(await play({ callAt: 0 }, onceCalled)).toBe(1);
  const leadMs = 100;
  await sweep({ aroundMs: leadMs, atOnce: 10 }, async (ms) => {
    const now = Date.now();
    return (await play({ callAt: now + leadMs }, () => until(now + ms))) === 0;
  });

  const describeCallees = async () =>
    (await rowsOf('parent_id', [...calleesOf.keys()])).map(({ id, state, duty }) => [id, state, duty]).sort();
  const named = [...calleesOf.values()].flat();
  await expect.poll(describeCallees).toEqual(named.map((id) => [id, 'TASK_STATE_CANCELED', null]).sort());
  const stillRunning = () => {
    const notes = witness.read();
    const stopped = new Set(notes.map((note) => note.stopped));
    return notes.filter(({ began }) => began && !stopped.has(began));
  };
  await expect.poll(stillRunning).toEqual([]);
});
