import { readFileSync } from 'node:fs';
import pg from 'pg';
import { expect, test } from 'vitest';
import { migrate, schemaStatus } from '@a2a/postgres';
import { client, errorOf, stateOf, textOf } from '../support/client.js';
import { createDatabase } from '../support/database.js';
import { KEYS, OPERATOR_KEY } from '../support/keys.js';
import { fixture, spawnNode } from '../support/nodes.js';
import { operator } from '../support/operator.js';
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
  return {
    database,
    node: await spawnNode(testScope(), database, { ...SHORT_LEASE, A2A_OPERATOR_KEY: OPERATOR_KEY }, agent),
  };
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

test('a migration gives way to a backup, where waiting would stop every node, and leaves nothing half done', async () => {
  const database = await createDatabase();
  await database.query(DUMP);
  const backup = new pg.Client(database.url);
  await backup.connect();
  testScope().defer(() => backup.end());
  await backup.query('BEGIN; LOCK a2a.tasks, a2a.task_events IN ACCESS SHARE MODE');
  const { pending } = await schemaStatus(database.url);
  await expect(migrate(database.url)).rejects.toThrow('such as a backup');
  await backup.query('COMMIT');
  expect(await migrate(database.url)).toEqual(pending);
});

test("the console lists the first release's tasks, and reads each log whole", async () => {
  const api = operator((await restore()).node);
  const listed = (await api.get('tasks')).tasks.map(({ id }) => id);
  for (const { id } of tasks) {
    const { task, writes } = await api.get(`tasks/${id}`);
    expect(listed).toContain(id);
    expect(writes.at(-1)).toMatchObject({
      node: null,
      at: null,
      first: task.version - writes.at(-1).events.length + 1,
    });
  }
});

test('a turn that the first release was running goes on from its last step', async () => {
  const { database, node } = await restore(fixture('first-schema/agent.mjs'));
  await expect.poll(async () => stateOf(await client(node).get(cutOff))).toBe('COMPLETED');
  expect((await client(node).get(cutOff)).artifacts.map(textOf)).toEqual(['first on 1, second on 2']);
  expect(await database.query('SELECT id FROM a2a.tasks WHERE duty IS NOT NULL')).toEqual([]);
});
