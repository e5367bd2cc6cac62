import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { Client, COMPLETED } from '../client.mjs';
import { memoryOf, quietly } from '../footprint.mjs';
import { inTurns, median, now, repeated, sustain } from '../measure.mjs';
import { KEYS } from '../servers.mjs';

/** Each subscriber has a connection and a task of its own. The tasks are made on another node, to leave this one's memory alone. */
export function idle(servers) {
  return servers.with('oursKafka', 2, async (node, other) => {
    const [client, maker] = [new Client(node), new Client(other)];
    const tasks = await inTurns(Array(10_000).fill('ask'), (text) => maker.send(text));
    await other.child.stop('SIGTERM');
    let endedEarly = 0;
    const subscribe = (some) =>
      inTurns(some, ({ id }) => {
        const { subscribed, ended } = client.watch(id, 0);
        ended.catch(() => {}).then(() => endedEarly++);
        return subscribed;
      });
    const none = await quietly(servers, node);
    await subscribe(tasks.slice(0, 100));
    const few = await quietly(servers, node);
    const before = await memoryOf(client);
    await subscribe(tasks.slice(100));
    const after = await memoryOf(client);
    await sleep(2000);
    const many = await quietly(servers, node);
    assert.equal(endedEarly, 0);
    const each = (field) => (after[field] - before[field]) / 9900 / 1000;
    return { none, few, many, residentKb: each('rss'), heapKb: each('heapUsed') };
  });
}

export function startUp(servers) {
  return servers.with('ours', 1, () =>
    repeated(async () => {
      const startedAt = now();
      await new Client(await servers.startNode('ours')).echo();
      return now() - startedAt;
    }),
  );
}

/** Copies of a real task and its log, for 1,000 other owners. */
const COPY_TASK = `
  WITH copies AS (SELECT n, gen_random_uuid() AS id FROM generate_series(1, $2) n),
  tasks AS (
    INSERT INTO a2a.tasks (id, status_at, duty_since, version, bytes, message_bytes, hidden, tenant, owner, context_id, state)
    SELECT c.id, status_at - n * interval '10 ms', duty_since, version, bytes, message_bytes, hidden, tenant, 'owner' || n % 1000, c.id, state
    FROM a2a.tasks t, copies c WHERE t.id = $1
  )
  INSERT INTO a2a.task_events
  SELECT c.id, first, last, write_id, artifacts_only, lines, notes, written_by, written_at
  FROM a2a.task_events, copies c WHERE task_id = $1`;

export function storedTasks(servers) {
  return servers.with('ours', 1, async (node) => {
    const client = new Client(node, KEYS.bob);
    const tasks = await inTurns(Array(1000).fill(), () => client.echo());
    let next = 0;
    const get = async () =>
      assert.equal((await client.call('GetTask', { id: tasks[next++ % 1000].id })).status.state, COMPLETED);
    const list = async () => {
      const page = await client.call('ListTasks', {});
      assert.deepEqual([page.tasks.length, page.totalSize], [50, 1000]);
    };
    const timeOf = async (work) => {
      await sustain(1, 2000, work);
      return repeated(async () => median((await sustain(1, 700, work)).durations));
    };
    const afterAdding = async (count) => {
      await servers.query(COPY_TASK, [tasks[0].id, count]);
      await servers.query('VACUUM ANALYZE');
      return { get: await timeOf(get), list: await timeOf(list) };
    };
    return { small: await afterAdding(99_000), large: await afterAdding(900_000) };
  });
}

/** The heap after a full collection at the end of each minute, in MB, under about 300 sends and 4,000 chunks a second. */
export function soak(servers) {
  return servers.with('oursKafka', 1, async (node) => {
    const client = new Client(node);
    const paced = (callers, everyMs, work) => sustain(callers, 60_000, () => Promise.all([work(), sleep(everyMs)]));
    const result = { heapMb: [], tasks: 0 };
    while (result.heapMb.length < 10) {
      const loads = await Promise.all([
        paced(30, 100, () => client.echo()),
        paced(10, 500, () => client.streamChunks(200)),
      ]);
      for (const { durations } of loads) result.tasks += durations.length;
      result.heapMb.push((await memoryOf(client)).heapUsed / 1e6);
    }
    return result;
  });
}
