import { expect, test } from 'vitest';
import { spawnServe } from '@a2a/local';
import { client, stateOf, textOf } from '../support/client.js';
import { startCues } from '../support/cues.js';
import { createDatabase, logOf } from '../support/database.js';
import { baseSettings, CLI, fixture, spawnNode } from '../support/nodes.js';
import { SHORT_LEASE, startPair } from '../support/pair.js';
import { testScope } from '../support/scope.js';

const FAULTY = fixture('faulty-agent.mjs');
const times = (count, make) => Promise.all(Array.from({ length: count }, make));
const statesIn = (database) =>
  database.query('SELECT state, count(*)::int FROM a2a.tasks GROUP BY state ORDER BY state');

test('a turn that ends its process fails alone: 50 long turns beside it complete, and at most 5 nodes die', async () => {
  const scope = testScope();
  const database = await createDatabase();
  const [first, cues] = await Promise.all([spawnNode(scope, database, SHORT_LEASE, FAULTY), startCues(scope)]);
  // The healthy turns finish nothing until the culprit has been found, which is the hardest case.
  cues.hold('healthy', 'prepare');
  await times(50, () => client(first).start('healthy', cues.extra));
  const { id } = await client(first).start('exit', cues.extra);
  await cues.reached('healthy', 50);

  let deaths = 0;
  let child = first.child;
  let isSupervised = true;
  scope.defer(() => ((isSupervised = false), child.stop('SIGKILL')));
  const restart = () => {
    if (!isSupervised || ++deaths > 10) return;
    child = spawnServe(CLI, FAULTY, { ...baseSettings(database), ...SHORT_LEASE });
    void child.exited.then(restart);
  };
  void child.exited.then(restart);
  cues.release('prepare');
  await expect
    .poll(() => statesIn(database), { timeout: 200_000, interval: 250 })
    .toContainEqual({ state: 'TASK_STATE_FAILED', count: 1 });
  cues.release('healthy');

  await expect
    .poll(() => statesIn(database), { interval: 250 })
    .toEqual([
      { state: 'TASK_STATE_COMPLETED', count: 50 },
      { state: 'TASK_STATE_FAILED', count: 1 },
    ]);
  expect(textOf((await logOf(database, id)).at(-1).statusUpdate.status.message)).toMatch(
    /was lost on each of \d attempts/,
  );
  expect(deaths).toBeLessThanOrEqual(5);
}, 240_000);

test('a step that blocks the event loop for several leases makes its neighbour late, and no more', async () => {
  const { a, cues, database } = await startPair(SHORT_LEASE, FAULTY);
  cues.hold('healthy');
  const neighbour = client(a).send('healthy', cues.extra);
  await cues.reached('healthy');
  const blocker = await client(a).send(`block ${process.env.BLOCK_MS ?? 6000}`);
  cues.release('healthy');
  for (const task of [blocker, await neighbour]) {
    const runs = (await logOf(database, task.id)).filter(({ run }) => run);
    expect([stateOf(task), runs.length]).toEqual(['COMPLETED', 1]);
  }
});

test('a node that stays blocked past A2A_MAX_BLOCK_MS counts as lost', async () => {
  const { a, b, cues } = await startPair({ ...SHORT_LEASE, A2A_MAX_BLOCK_MS: '1000', A2A_MAX_ATTEMPTS: '1' }, FAULTY);
  const extra = { ...cues.extra, messageId: 'm' };
  await client(a).start('block 600000', extra);
  expect(textOf((await client(b).send('block 600000', extra)).status.message)).toMatch(/was lost/);
});

test('a node with a heap of 256 MB takes over 20 turns of 15 MB each', async () => {
  const scope = testScope();
  const database = await createDatabase();
  const spawn = () =>
    spawnNode(scope, database, { A2A_LEASE_MS: '4000', NODE_OPTIONS: '--max-old-space-size=256' }, FAULTY);
  const [first, cues] = await Promise.all([spawn(), startCues(scope)]);
  cues.hold('large-1', 'large-2');
  for (let turns = 4; turns <= 20; turns += 4) {
    await times(4, () => client(first).start('large', cues.extra));
    await cues.reached('large-1', turns);
  }
  await first.child.stop('SIGKILL');
  const survivor = await spawn();
  await Promise.race([cues.reached('large-2', 20), survivor.child.succeeded()]);
  cues.release('large-2');
  await expect.poll(() => statesIn(database)).toEqual([{ state: 'TASK_STATE_COMPLETED', count: 20 }]);
}, 240_000);
