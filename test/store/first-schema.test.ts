import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { client, errorOf, stateOf, textOf } from '../support/client.js';
import { createDatabase } from '../support/database.js';
import { KEYS } from '../support/keys.js';
import { fixture, spawnNode } from '../support/nodes.js';
import { SHORT_LEASE } from '../support/pair.js';
import { testScope } from '../support/scope.js';

// The two files were written by the first release, and must never be made again.
const DUMP = readFileSync(fixture('first-schema/dump.sql'), 'utf8');
const { tasks, waiting, cutOff, reply, pushConfig } = JSON.parse(
  readFileSync(fixture('first-schema/expected.json'), 'utf8'),
);

async function restore(agent) {
  const database = await createDatabase();
  await database.query(DUMP);
  // So that the dump does not age: its receipts are current, and its one webhook stays paused.
  await database.query(`UPDATE a2a.receipts SET expires_at = now() + interval '1 hour'; UPDATE a2a.push_configs SET dead_at = now();
    UPDATE a2a.tasks SET status_at = now() WHERE hidden`);
  return { database, node: await spawnNode(testScope(), database, SHORT_LEASE, agent) };
}

test("the first release's data opens whole, and its conversations, retries and claims carry on", async () => {
  const { node } = await restore();
  const alice = client(node);
  for (const task of tasks) expect(await alice.get(task.id)).toEqual(task);
  expect(await alice.call('ListTasks')).toMatchObject({ totalSize: tasks.length + 1 });
  expect(await alice.call('GetTaskPushNotificationConfig', pushConfig)).toEqual(pushConfig);
  expect(await alice.call('SendMessage', reply.request)).toEqual(reply.response);
  expect(stateOf(await alice.send('done', { taskId: waiting }))).toBe('COMPLETED');
  expect(await errorOf(client(node, 'rest', KEYS.bob).send('hello', { contextId: tasks[0].contextId }))).toMatchObject({
    status: 403,
  });
});

test('a turn that the first release was running goes on from its last step', async () => {
  const { database, node } = await restore(fixture('first-schema/agent.mjs'));
  await expect.poll(async () => stateOf(await client(node).get(cutOff))).toBe('COMPLETED');
  expect((await client(node).get(cutOff)).artifacts.map(textOf)).toEqual(['first on 1, second on 2']);
  expect(await database.query('SELECT id FROM a2a.tasks WHERE duty IS NOT NULL')).toEqual([]);
});
