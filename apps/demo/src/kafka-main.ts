import { LocalKafka } from '@a2a/local';
import { messageOf } from '@a2a/protocol';

async function runBroker(): Promise<void> {
  const port = Number(process.env.KAFKA_PORT?.trim() || 9092);
  if (!Number.isInteger(port) || port < 1 || port > 65_535) throw new Error('KAFKA_PORT must be a port number');
  const interrupted = new Promise<'interrupted'>((resolve) => {
    for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, resolve.bind(undefined, 'interrupted'));
  });
  console.log('Starting Apache Kafka. The first start on a machine fetches it through Maven.');
  const kafka = await LocalKafka.start(port);
  console.log(`Kafka is ready: A2A_KAFKA_BROKERS=${kafka.address}\nCtrl-C stops it and deletes its data.`);
  kafka.broker?.onLine(console.log);
  const ending = await Promise.race([interrupted, kafka.broker?.exited]);
  await kafka.remove();
  if (ending !== 'interrupted') throw new Error('The broker stopped by itself');
}

await runBroker().catch((error: unknown) => {
  console.error(messageOf(error));
  process.exitCode = 1;
});
