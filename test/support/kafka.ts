import { randomUUID } from 'node:crypto';
import kafkajs from 'kafkajs';
import { describe, inject } from 'vitest';

const { address, missing } = inject('kafka');

export function describeWithKafka(name, suite) {
  if (missing) process.stderr.write(`SKIPPED, because this machine lacks ${missing}: ${name}\n`);
  describe.skipIf(missing)(name, suite);
}

export const kafkaSettings = (broker = address) => ({
  A2A_KAFKA_BROKERS: broker,
  A2A_KAFKA_TOPIC: `test-${randomUUID()}`,
});

export const kafkaClient = () => new kafkajs.Kafka({ brokers: [address], logLevel: kafkajs.logLevel.NOTHING });

/** Calls `listener` with every record of the topic, from its beginning. */
export async function consume(scope, topic, listener) {
  const consumer = kafkaClient().consumer({ groupId: randomUUID(), maxWaitTimeInMs: 200 });
  scope.defer(() => consumer.disconnect());
  await consumer.connect();
  await consumer.subscribe({ topics: [topic], fromBeginning: true });
  await consumer.run({ autoCommit: false, eachBatch: async ({ batch }) => listener(batch.messages) });
}

export async function producer(scope) {
  const client = kafkaClient().producer({ createPartitioner: kafkajs.Partitioners.DefaultPartitioner });
  scope.defer(() => client.disconnect());
  await client.connect();
  return client;
}
