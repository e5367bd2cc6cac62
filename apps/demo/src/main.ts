import assert from 'node:assert/strict';
import { parseArgs } from 'node:util';
import type { NodeProcess } from '@a2a/local';
import { messageOf } from '@a2a/protocol';
import { crossNodes, loseNode } from './acts.js';
import { type Transport, TRANSPORTS } from './demo-client.js';
import { DemoCluster } from './demo-cluster.js';
import { loseBothNodes } from './waiting-act.js';

async function runDemo(cluster: DemoCluster): Promise<void> {
  const { kafka } = parseArgs({ options: { kafka: { type: 'boolean', default: false } } }).values;
  const stage = { ...(await cluster.start(kafka)), keys: cluster.keys };
  for (const transport of Object.keys(TRANSPORTS) as Transport[]) await crossNodes(stage, transport);
  await reportPath(stage.b, kafka);
  await loseNode(stage);
  await loseBothNodes(cluster);
  console.log('\nEvery check passed.');
}

async function reportPath({ adminUrl }: NodeProcess, withKafka: boolean): Promise<void> {
  const { events } = (await (await fetch(`${adminUrl}/readyz`)).json()) as { events: { kafka: number; log: number } };
  assert.ok(
    withKafka ? events.kafka > events.log : events.kafka === 0 && events.log > 0,
    'the events took another path',
  );
  console.log(`\nB received ${events.kafka} log events through Kafka and ${events.log} from PostgreSQL.`);
  console.log(
    withKafka ? 'Kafka carried the events.' : 'Polling carried the events. For Kafka: npm run demo -- --kafka',
  );
}

const cluster = new DemoCluster();
const interrupted = new Promise<never>((_resolve, reject) => {
  for (const signal of ['SIGINT', 'SIGTERM'])
    process.on(signal, reject.bind(undefined, new Error('It was interrupted')));
});
try {
  await Promise.race([runDemo(cluster), interrupted]);
} catch (error) {
  console.error(`\nThe demo failed. ${messageOf(error)}`);
  process.exitCode = 1;
}
await cluster.stop();
// The official gRPC client has no way to close its channel.
process.exit();
