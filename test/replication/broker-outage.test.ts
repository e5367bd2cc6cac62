import { expect, test } from 'vitest';
import { LocalKafka } from '@a2a/local';
import { client, outline } from '../support/client.js';
import { watchWithCrowd } from '../support/crowd.js';
import { createDatabase } from '../support/database.js';
import { describeWithKafka, kafkaSettings } from '../support/kafka.js';
import { readiness, spawnNode } from '../support/nodes.js';
import { testScope } from '../support/scope.js';

describeWithKafka('a broker that is down', () => {
  test('nodes start and serve without it, pick it up, and lose nothing when it is killed and restarted mid-stream', async () => {
    const scope = testScope();
    const [database, broker] = await Promise.all([createDatabase(), LocalKafka.start()]);
    scope.defer(() => broker.remove());
    await broker.crash();
    const settings = { ...kafkaSettings(broker.address), A2A_POLL_MS: '60000' };
    const [a, b] = await Promise.all([spawnNode(scope, database, settings), spawnNode(scope, database, settings)]);
    const expectKafka = (state) =>
      expect
        .poll(async () => (await Promise.all([a, b].map(readiness))).map(({ kafka }) => kafka), { timeout: 60_000 })
        .toEqual([state, state]);

    await b.child.lineWith('Kafka is unavailable');
    expect(await readiness(b)).toMatchObject({ status: 200, kafka: 'down' });
    const { id } = await client(a).send('ask');
    const subscription = await client(b).subscribe(id);
    await client(a).send('done', { taskId: id });
    expect(outline(await subscription.rest())).toEqual(['WORKING', '=done', 'COMPLETED']);

    await broker.resume();
    await expectKafka('up');
    let carriedBeforeReturn;
    await watchWithCrowd(scope, a, b, {
      during: {
        'chunk-500': () => broker.crash(),
        'chunk-1000': () => expectKafka('down'),
        async 'chunk-1500'() {
          carriedBeforeReturn = (await readiness(b)).events.kafka;
          await broker.resume();
          await expectKafka('up');
        },
      },
    });
    expect(carriedBeforeReturn).toBeGreaterThan(0);
    expect((await readiness(b)).events.kafka).toBeGreaterThan(carriedBeforeReturn);
  }, 180_000);
});
