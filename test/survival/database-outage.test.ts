import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { LocalPostgres } from '@a2a/local';
import { client, errorOf, outline, stateOf, TRANSPORTS } from '../support/client.js';
import { deferred, startCues } from '../support/cues.js';
import { createDatabase } from '../support/database.js';
import { embedNode, readiness, spawnNode } from '../support/nodes.js';
import { testScope } from '../support/scope.js';
import { proxyDatabase } from '../support/tcp-proxy.js';

const LEASE_MS = 3000;

test('through an outage longer than the lease, requests are refused as retryable and no turn is taken or failed', async () => {
  const scope = testScope();
  const postgres = await LocalPostgres.start();
  scope.defer(() => postgres.remove());
  const nodes = await Promise.all(
    [1, 2].map(() => spawnNode(scope, { url: postgres.url() }, { A2A_LEASE_MS: String(LEASE_MS) })),
  );
  const cues = await startCues(scope);
  cues.hold('hold');
  const tasks = await Promise.all(nodes.map((node) => client(node).start('hold', cues.extra)));
  const subscriptions = await Promise.all(tasks.map(({ id }, index) => client(nodes[1 - index]).subscribe(id)));
  const allReady = (status) =>
    expect
      .poll(async () => (await Promise.all(nodes.map(readiness))).map((each) => each.status))
      .toEqual([status, status]);

  await postgres.crash();
  await allReady(503);
  for (const transport of TRANSPORTS) {
    const caller = client(nodes[0], transport);
    const retryable = transport === 'grpc' ? { code: 14 } : { status: 503, retryAfter: '1' };
    for (const request of [
      () => caller.send('go'),
      () => caller.get(tasks[0].id),
      () => caller.call('ListTasks'),
      () => caller.cancel(tasks[0].id),
    ]) {
      expect(await errorOf(request())).toMatchObject(retryable);
    }
  }
  expect((await fetch(`${nodes[0].adminUrl}/healthz`)).status).toBe(200);
  // These two waits are the fault itself, and the time in which a wrong takeover would come.
  await sleep(LEASE_MS * 1.2);
  await postgres.resume();
  await allReady(200);
  await sleep(LEASE_MS * 0.7);

  cues.release('hold');
  for (const { rest } of subscriptions) expect(outline(await rest()).slice(-2)).toEqual(['=released', 'COMPLETED']);
  expect(await client(nodes[1]).call('ListTasks')).toMatchObject({ totalSize: 2 });
});

test('a streaming agent is held back while the database is away, and loses nothing', async () => {
  const scope = testScope();
  const proxy = await proxyDatabase(scope, await createDatabase());
  const isDown = deferred();
  let emitted = 0;
  const execute = async (ctx) => {
    await isDown.promise;
    for (; emitted < 3000; emitted++) await ctx.artifact('x'.repeat(1000), { artifactId: 'a', append: true });
  };
  const node = await embedNode(scope, proxy, { execute });
  const { id } = await client(node).start('go');
  const subscription = await client(node).subscribe(id);
  proxy.down();
  isDown.resolve();
  await expect.poll(() => readiness(node)).toMatchObject({ database: 'down' });
  expect(emitted).toBeGreaterThan(0);
  expect(emitted).toBeLessThan(600);
  proxy.up();
  await subscription.rest();
  const task = await client(node).get(id);
  expect([stateOf(task), task.artifacts[0].parts[0].text.length]).toEqual(['COMPLETED', 3_000_000]);
});
