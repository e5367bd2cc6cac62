import { randomUUID } from 'node:crypto';
import { beforeAll, expect, test, vi } from 'vitest';
import { message, stateOf, textOf } from '../support/client.js';
import { createDatabase } from '../support/database.js';
import { clientOf } from '../support/desk.js';
import { fixture, spawnNode } from '../support/nodes.js';
import { seeded } from '../support/random.js';
import { Scope, suiteScope } from '../support/scope.js';
import { createWitness } from '../support/witness.js';

const TASKS = 100;
const PATIENCE = { timeout: 80_000, interval: 50 };

const scope = suiteScope();
const nodes = [];
let database, witness;

beforeAll(async () => {
  database = await createDatabase();
  witness = createWitness(scope);
  // With that many attempts, no task has a good reason to fail.
  const settings = { ...witness.settings, A2A_LEASE_MS: '1000', A2A_MAX_ATTEMPTS: '1000' };
  const nodeScope = new Scope();
  let isOver = false;
  scope.defer(() => {
    isOver = true;
    return nodeScope.close();
  });
  const keepUp = async (place) => {
    nodes[place] = await spawnNode(nodeScope, database, settings, fixture('dying-agents.mjs'));
    // The end of the suite kills a node that is still starting.
    nodes[place].child.exited.then(() => isOver || keepUp(place)).catch((error) => isOver || Promise.reject(error));
  };
  await Promise.all([0, 1, 2].map(keepUp));
});

/** Begins at the node in that place, and goes on to the next for as long as they are down. */
function request(agent, place, operation, params) {
  return vi.waitFor(() => clientOf(nodes[place++ % nodes.length], agent).call(operation, params), PATIENCE);
}

async function start(agent, place, script, contextId) {
  const sent = message(JSON.stringify(script), { contextId });
  return (await request(agent, place, 'SendMessage', { message: sent, configuration: { returnImmediately: true } }))
    .task.id;
}

/** The text of each task's artifact, once all have completed. Those that were to kill their node must have lost one. */
async function resultsOf(agent, ids, killers) {
  const open = () =>
    database.query('SELECT id, state, duty FROM a2a.tasks WHERE id = ANY ($1) AND NOT finished', [ids]);
  await expect.poll(open, PATIENCE).toEqual([]);
  const tasks = await Promise.all(ids.map((id, place) => request(agent, place, 'GetTask', { id })));
  expect(tasks.filter((task) => stateOf(task) !== 'COMPLETED')).toEqual([]);
  const lost = await database.query(`SELECT task_id FROM a2a.task_events WHERE lines LIKE '%"reason":"lost"%'`);
  expect(lost.map(({ task_id }) => task_id)).toEqual(
    expect.arrayContaining(Object.keys(killers).map((index) => ids[index])),
  );
  return tasks.map((task) => textOf(task.artifacts[0]));
}

async function storedCount(contextId) {
  const [{ value }] = await database.query('SELECT value FROM a2a.memory_values WHERE context_id = $1', [contextId]);
  return Number(value);
}

const indexes = Array.from({ length: TASKS }, (_, index) => index);
const oneToLast = indexes.map((index) => index + 1);
const notesOf = (ids) => witness.read().filter(({ task }) => ids.includes(task));

test('updates of one counter by many tasks on nodes that are killed each count once', async () => {
  const contextId = randomUUID();
  const killers = { 30: 'during the write', 85: 'after the write' };
  const ids = [];
  for (const half of [indexes.slice(0, 50), indexes.slice(50)]) {
    ids.push(
      ...(await Promise.all(half.map((index) => start('counter', index, { index, dies: killers[index] }, contextId)))),
    );
  }

  const counts = (await resultsOf('counter', ids, killers)).map(Number);
  expect(counts.toSorted((a, b) => a - b)).toEqual(oneToLast);
  expect(await storedCount(contextId)).toBe(TASKS);
  expect(notesOf(ids).filter(({ index, counted }) => counted && counted !== counts[index])).toEqual([]);
});

test('with a limit of one for a context, its tasks run one by one in order of arrival on nodes that are killed', async () => {
  const contextId = randomUUID();
  const killers = { 20: 'before the write', 70: 'after the write' };
  const ids = [];
  for (const index of indexes) ids.push(await start('queue', index, { index, dies: killers[index] }, contextId));

  expect((await resultsOf('queue', ids, killers)).map(Number)).toEqual(oneToLast);
  expect(await storedCount(contextId)).toBe(TASKS);
  // A node that a busy machine stalls for a lease may still run a turn that has moved, which the limit allows.
  const latest = [];
  const order = notesOf(ids)
    .filter(({ index, attempt }) => attempt === (latest[index] = Math.max(attempt, latest[index] ?? 0)))
    .map(({ index }) => index);
  // Each run notes its start and its end, so an overlap would be out of order too.
  expect(order.filter((index, at) => index !== order[at - 1])).toEqual(indexes);
});

test('a caller whose node is killed at any moment of its call has exactly one callee', async () => {
  const random = seeded(1);
  const killers = { 70: 'during the call', 71: 'before the call', 72: 'after the call' };
  // Each node dies amid calls that are yet to be made, being committed, running, asleep and over.
  const firstAt = Date.now() + 300;
  const ids = await Promise.all(
    Array.from({ length: 120 }, (_, index) => {
      const dies = killers[index];
      const workMs = dies ? 0 : random.pick([0, 0, 20, 150, 400]);
      return start('parent', index, { callAt: firstAt + 5 * index, workMs, dies });
    }),
  );

  const results = await resultsOf('parent', ids, killers);
  const expected = ids.map((id, index) => `${id} ${results[index]}`).sort();
  const stored = await database.query('SELECT parent_id, id FROM a2a.tasks WHERE parent_id = ANY ($1)', [ids]);
  expect(stored.map(({ parent_id, id }) => `${parent_id} ${id}`).sort()).toEqual(expected);
  const ran = witness.read().flatMap(({ parent, task }) => (parent ? `${parent} ${task}` : []));
  expect([...new Set(ran)].sort()).toEqual(expected);
});
