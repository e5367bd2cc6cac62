import { LocalKafka, LocalPostgres, missingForKafka } from '@a2a/local';

export default async function setup({ provide }) {
  const missing = missingForKafka();
  if (missing && process.env.CI === 'true')
    throw new Error(`The Kafka suites need ${missing}, and CI may skip nothing`);
  const [postgres, kafka] = await Promise.all([LocalPostgres.start(), missing ? undefined : LocalKafka.start()]);
  provide('postgresUrl', postgres.url());
  provide('postgresBinaries', postgres.binaries);
  provide('kafka', { address: kafka?.address, missing });
  return () => Promise.all([postgres.remove(), kafka?.remove()]);
}
