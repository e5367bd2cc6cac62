import type { KafkaBusOptions } from '@a2a/kafka';
import { isLoopback } from '@a2a/runtime';
import type { ServerTls } from '@a2a/transport';
import type { Settings } from './settings/schema.js';

export function serverTls({
  tlsCertFile: cert,
  tlsKeyFile: key,
  tlsClientCaFile: clientCa,
}: Settings): ServerTls | undefined {
  return cert && key && { cert, key, clientCa };
}

/** A database on another machine is reached over verified TLS, unless the operator has chosen an `sslmode`. */
export function secureDatabaseUrl(url: string, environment: NodeJS.ProcessEnv): string {
  // URL does not take a user with no host, as in postgres://user@/database?host=/run/postgresql.
  const { hostname, searchParams } = new URL(url.replace('@/', '@localhost/'));
  const host = searchParams.get('host') ?? (decodeURIComponent(hostname) || environment.PGHOST) ?? 'localhost';
  const isChosen = searchParams.has('sslmode') || searchParams.has('ssl') || Boolean(environment.PGSSLMODE);
  if (isChosen || isLoopback(host) || host.startsWith('/')) return url;
  return `${url}${url.includes('?') ? '&' : '?'}sslmode=verify-full`;
}

export function kafkaConnection(settings: Settings): Omit<KafkaBusOptions, 'groupId'> {
  const { kafkaBrokers: brokers, kafkaCaFile: ca, kafkaCertFile: cert, kafkaKeyFile: key } = settings;
  const {
    kafkaSaslMechanism: mechanism,
    kafkaSaslUsername: username = '',
    kafkaSaslPassword: password = '',
  } = settings;

  return {
    brokers,
    topic: settings.kafkaTopic,
    tls: settings.kafkaTls ? { ca, cert, key } : undefined,
    sasl: mechanism && { mechanism, username, password },
  };
}
