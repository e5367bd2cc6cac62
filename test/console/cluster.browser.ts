import { once } from 'node:events';
import { createServer, request } from 'node:http';
import { expect, test } from 'vitest';
import { freePort } from '@a2a/local';
import { client } from '../support/client.js';
import { describeWithKafka, kafkaSettings } from '../support/kafka.js';
import { labelOf } from '../support/operator.js';
import { SHORT_LEASE } from '../support/pair.js';
import { testScope } from '../support/scope.js';
import { openConsole, review, rowsOf, startConsolePair, textIn } from './browser.js';

const statesOf = async (page) => (await rowsOf(page, 'Nodes')).map((row) => `${labelOf(row.Node)} ${row.State}`);
const chart = (page, title) => textIn(page.getByRole('figure').filter({ hasText: title }));

test('nodes show as live, draining and lost, with their turns and the queue', async () => {
  const { a, b, cues, spawn } = await startConsolePair({ A2A_MAX_TURNS: '1' });
  const page = await openConsole(b, 'cluster');
  await expect.poll(() => statesOf(page)).toEqual(['A live', 'B live']);
  expect(await textIn(page.getByRole('status'))).toBe(
    'Nodes: 2 live. Events travel by polling PostgreSQL: Kafka is not configured.',
  );

  cues.hold('research');
  const { id } = await client(a).start('Report on A', cues.extra);
  for (const text of ['Report on B', 'Report on the queue']) await client(b).start(text, cues.extra);
  await expect.poll(() => chart(page, 'Queued turns')).toBe('Queued turns 1 peak 1');
  await expect.poll(() => chart(page, 'Running turns')).toBe('Running turns 2 peak 2');
  expect((await rowsOf(page, 'Nodes'))[0]['Running turns']).toBe(`1 turn …${id.slice(-8)}`);

  await (await spawn('C', { A2A_MAX_TURNS: '0', ...SHORT_LEASE })).child.stop('SIGKILL');
  const drained = a.child.stop('SIGTERM');
  await expect.poll(() => statesOf(page)).toEqual(['A draining', 'B live', 'C lost']);
  await review(page, 'cluster-polling');
  await page.setViewportSize({ width: 390, height: 800 });
  await review(page, 'cluster-narrow');

  await page.getByRole('link', { name: '1 turn' }).first().click();
  await expect.poll(async () => (await rowsOf(page, 'Tasks')).map(({ Task }) => Task)).toEqual([id]);
  await page.goBack();
  cues.release('research');
  await drained;
  await expect.poll(() => statesOf(page)).toEqual(['B live', 'C lost']);
});

describeWithKafka('with Kafka', () => {
  test('the charts show events crossing by Kafka and their lag, and a node without it is named', async () => {
    const { a, b, cues, spawn } = await startConsolePair(kafkaSettings());
    const page = await openConsole(a, 'cluster');
    await page.getByText('Nodes: 2 live. Events travel by Kafka.').waitFor();
    cues.hold('research');
    await client(a).start('Report on anything', cues.extra);
    const crossNodes = async () => {
      const { id } = await client(a).send('ask');
      const subscription = await client(b).subscribe(id);
      await client(a).send('words one two three', { taskId: id });
      await subscription.rest();
      return `${await chart(page, 'Requests')} ${await chart(page, 'by Kafka')} ${await chart(page, 'lag')}`;
    };
    await expect.poll(crossNodes).toMatch(/^Requests [1-9].*Events by Kafka [1-9].*Replication lag [\d.,]+ ms/);
    await review(page, 'cluster-kafka');

    await spawn('C', { A2A_KAFKA_BROKERS: `127.0.0.1:${await freePort()}` });
    await page.getByText('Events travel by polling PostgreSQL to and from 1 node with no Kafka.').waitFor();
    expect((await rowsOf(page, 'Nodes')).map((row) => row['Events come by'])).toEqual([
      'Kafka',
      'Kafka',
      'polling: Kafka is down',
    ]);
  });
});

test('the console works behind a proxy that adds a path prefix', async () => {
  const { a } = await startConsolePair();
  const proxy = createServer((incoming, outgoing) => {
    const forwarded = request(a.adminUrl + incoming.url.slice('/ops'.length), { headers: incoming.headers }, (reply) =>
      reply.pipe(outgoing.writeHead(reply.statusCode, reply.headers)),
    );
    incoming.pipe(forwarded.on('error', () => outgoing.destroy()));
  });
  await once(proxy.listen(0, '127.0.0.1'), 'listening');
  testScope().defer(() => proxy.close().closeAllConnections());
  const page = await openConsole({ adminUrl: `http://127.0.0.1:${proxy.address().port}/ops` }, 'cluster');
  await expect.poll(() => statesOf(page)).toEqual(['A live', 'B live']);
});

test('a page shows that it is loading, and when its node dies it says so and keeps what it last saw', async () => {
  const { a } = await startConsolePair();
  const page = await openConsole(a, 'cluster');
  await expect.poll(() => statesOf(page)).toEqual(['A live', 'B live']);
  a.child.signal('SIGSTOP');
  await page.getByRole('link', { name: 'Tasks' }).click();
  await page.getByText('Loading…').waitFor();

  await a.child.stop('SIGKILL');
  await expect
    .poll(() => textIn(page.getByRole('alert')))
    .toBe('This node does not answer. If it is gone, open the console on another.');
  await page.getByRole('link', { name: 'Cluster' }).click();
  await page.getByText('What is shown may be out of date.').waitFor();
  expect(await statesOf(page)).toEqual(['A live', 'B live']);
  await review(page, 'cluster-error');
});
