import { randomBytes } from 'node:crypto';
import { hostname } from 'node:os';
import { pino } from 'pino';
import { ApiKeyAuthenticator } from '@a2a/auth';
import { KafkaEventBus } from '@a2a/kafka';
import { type Database, type Entities, openDatabase } from '@a2a/postgres';
import { messageOf } from '@a2a/protocol';
import { AesGcmCipher } from '@a2a/push';
import {
  type AgentExecutor,
  type Authenticator,
  type EventBus,
  type Logger,
  POLL_MS_WITHOUT_KAFKA,
  type PublicAddresses,
  Runtime,
  type TaskAuthorizationProvider,
} from '@a2a/runtime';
import { createHttpApp, hostAndPort, listenA2a, listenHttp } from '@a2a/transport';
import { AdminController } from './admin.controller.js';
import type { Settings } from './settings.js';

const POLL_MS_WITH_KAFKA = 1000;

export interface NodeParts {
  readonly executors: ReadonlyMap<string, AgentExecutor>;
  readonly authorization: TaskAuthorizationProvider | undefined;
  readonly authenticators: readonly Authenticator[];
  readonly entities: Entities;
  readonly logger: Logger | undefined;
}

/** Where a node listens, as a program on the same machine reaches it. */
export interface NodeAddresses extends PublicAddresses {
  readonly adminUrl: string;
}

export interface RunningNode {
  readonly addresses: NodeAddresses;
  readonly log: Logger;
  readonly drain: () => Promise<void>;
  readonly stop: () => Promise<void>;
}

/** Wires the adapters to the runtime and opens the ports. A start that fails leaves nothing open. */
export async function startNode(settings: Settings, parts: NodeParts): Promise<RunningNode> {
  const nodeId = `${settings.nodeId}-${randomSuffix()}`;
  const log = (parts.logger ?? pino({ level: settings.logLevel, base: null })).child({ node: nodeId });
  const closers: (() => Promise<void>)[] = [];
  const stop = async (): Promise<void> => {
    for (const close of closers.splice(0).reverse()) await close();
  };
  try {
    const database = await connect(settings, parts.entities);
    closers.push(database.close);
    let ports: Pick<Settings, 'httpPort' | 'grpcPort'> = settings;
    const runtime = createRuntime({ ...settings, nodeId }, parts, database, () => advertised(settings, ports), log);
    closers.push(() => runtime.stop());
    await runtime.start();

    const admin = await createHttpApp({
      controllers: [AdminController],
      providers: [{ provide: Runtime, useValue: runtime }],
    });
    const a2a = await listenA2a(runtime.gateway, settings);
    closers.push(a2a.close);
    ports = { httpPort: a2a.port, grpcPort: a2a.grpcPort };
    const adminListener = await listenHttp(admin, settings.host, settings.adminPort);
    closers.push(adminListener.close);
    runtime.takeWork();

    const host = isWildcard(settings.host) ? '127.0.0.1' : settings.host;
    const addresses = { ...addressesAt(host, ports), adminUrl: `http://${hostAndPort(host, adminListener.port)}` };
    log.info(addresses, 'Listening');
    return { addresses, log, drain: () => runtime.drain(), stop };
  } catch (error) {
    await stop();
    throw error;
  }
}

async function connect({ databaseUrl, leaseMs, databasePoolSize }: Settings, entities: Entities): Promise<Database> {
  try {
    return await openDatabase({ url: databaseUrl, leaseMs, poolSize: databasePoolSize, entities });
  } catch (error) {
    throw new Error(`Cannot use the database at A2A_DATABASE_URL: ${messageOf(error)}`, { cause: error });
  }
}

function createRuntime(
  settings: Settings,
  parts: NodeParts,
  database: Database,
  addresses: () => PublicAddresses,
  log: Logger,
): Runtime {
  const {
    apiKeys,
    encryptionKeys: [sealingKey, ...olderKeys],
  } = settings;
  const authenticators = [...(apiKeys.length > 0 ? [new ApiKeyAuthenticator(apiKeys)] : []), ...parts.authenticators];
  if (authenticators.length === 0) {
    log.error({}, 'No authenticator, so every request is refused: set A2A_API_KEYS or the "authenticators" option');
  }
  if (!parts.authorization) {
    log.error(
      {},
      'No TaskAuthorizationProvider, so every request is denied: set the "authorization" option, for example to OwnerAuthorization',
    );
  }
  const bus = createBus(settings, log);
  const pollMs = settings.pollMs ?? (bus ? POLL_MS_WITH_KAFKA : POLL_MS_WITHOUT_KAFKA);
  return new Runtime({
    ...database,
    settings: { ...settings, pollMs, turnTimeoutMs: settings.turnTimeoutMs },
    executors: parts.executors,
    authenticators,
    authorization: parts.authorization,
    cipher: sealingKey && new AesGcmCipher([sealingKey, ...olderKeys]),
    bus,
    addresses,
    log,
  });
}

function createBus({ kafkaBrokers: brokers, kafkaTopic: topic, nodeId }: Settings, log: Logger): EventBus | undefined {
  if (brokers.length === 0) return undefined;
  return new KafkaEventBus({ brokers, topic, groupId: () => `a2a-${nodeId}-${randomSuffix()}` }, log);
}

function advertised(settings: Settings, ports: Pick<Settings, 'httpPort' | 'grpcPort'>): PublicAddresses {
  const listening = addressesAt(isWildcard(settings.host) ? hostname() : settings.host, ports);
  return { url: settings.publicUrl ?? listening.url, grpcAddress: settings.publicGrpcAddress ?? listening.grpcAddress };
}

function addressesAt(host: string, { httpPort, grpcPort }: Pick<Settings, 'httpPort' | 'grpcPort'>): PublicAddresses {
  return { url: `http://${hostAndPort(host, httpPort)}`, grpcAddress: hostAndPort(host, grpcPort) };
}

function isWildcard(host: string): boolean {
  return host === '0.0.0.0' || host === '::';
}

function randomSuffix(): string {
  return randomBytes(4).toString('hex');
}
