import { once } from 'node:events';
import { createServer } from 'node:http';
import { LocalKafka, LocalPostgres, missingForKafka } from '@a2a/local';

export default async function setup({ provide }) {
  const missing = missingForKafka();
  if (missing && process.env.CI === 'true')
    throw new Error(`The Kafka suites need ${missing}, and CI may skip nothing`);
  const [postgres, kafka] = await Promise.all([LocalPostgres.start(), missing ? undefined : LocalKafka.start()]);
  provide('postgresUrl', postgres.url());
  provide('postgresBinaries', postgres.binaries);
  provide('kafka', { address: kafka?.address, missing });
  // For tests that register webhooks and do not look at what they get.
  const sink = createServer((request, response) => request.resume().on('end', () => response.end()));
  await once(sink.listen(0, '127.0.0.1'), 'listening');
  provide('sinkUrl', `http://127.0.0.1:${sink.address().port}/hook`);
  return () => Promise.all([postgres.remove(), kafka?.remove(), sink.close().closeAllConnections()]);
}
