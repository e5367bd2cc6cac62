import { DataSource, type DataSourceOptions } from 'typeorm';
import type {
  AgentStore,
  DeliveryStore,
  DutyStore,
  InspectionStore,
  MemoryStore,
  PushNotificationConfigStore,
  RetentionStore,
  TaskStore,
  Transactions,
} from '@a2a/runtime';
import { ConnectionPool, poolConfig } from './connection-pool.js';
import { PushConfigEntity, TaskEntity } from './entities.js';
import { migrate, schemaStatus } from './migrations/migrate.js';
import { refuseNewerSchema } from './migrations/schema-status.js';
import { PostgresAgentStore } from './postgres-agent-store.js';
import { PostgresDeliveryStore } from './postgres-delivery-store.js';
import { PostgresDutyStore } from './postgres-duty-store.js';
import { PostgresInspectionStore } from './postgres-inspection-store.js';
import { PostgresMemoryStore } from './postgres-memory-store.js';
import { PostgresPushConfigStore } from './postgres-push-config-store.js';
import { PostgresRetentionStore } from './postgres-retention-store.js';
import { PostgresTaskStore } from './postgres-task-store.js';
import { PostgresTransactions } from './postgres-transactions.js';

const READ_SILENCE_MS = 5000;
const WRITE_SILENCE_MS = 15_000;
const CONSOLE_CONNECTIONS = 2;

export type Entities = DataSourceOptions['entities'];

export interface DatabaseOptions {
  readonly url: string;
  /** Kept with all that is written to the log. */
  readonly nodeId: string;
  readonly leaseMs: number;
  /** How long the lease is kept alive while the event loop is blocked. By default it is not. */
  readonly maxBlockMs?: number;
  /** The size of each pool that requests or agents share. */
  readonly poolSize: number;
  /** The agent's own, for `ctx.transaction`. */
  readonly entities?: Entities;
  /** True by default. */
  readonly autoMigrate?: boolean;
}

export interface Database {
  readonly store: TaskStore;
  readonly agentStore: AgentStore;
  readonly memoryStore: MemoryStore;
  readonly duties: DutyStore;
  readonly pushConfigStore: PushNotificationConfigStore;
  readonly deliveries: DeliveryStore;
  readonly retention: RetentionStore;
  readonly inspection: InspectionStore;
  readonly transactions: Transactions;
  readonly close: () => Promise<void>;
}

/** Migrates, then opens separate pools so that neither readers nor agents can starve commits or the lease. */
export async function openDatabase(options: DatabaseOptions): Promise<Database> {
  const { url, nodeId, leaseMs, maxBlockMs = 0, poolSize, entities = [], autoMigrate = true } = options;
  await (autoMigrate ? migrate(url) : requireCurrentSchema(url));
  const writer = new ConnectionPool(url, 1, WRITE_SILENCE_MS);
  const lease = new ConnectionPool(url, 1, leaseMs / 4);
  const readers = new ConnectionPool(url, poolSize, READ_SILENCE_MS);
  const background = new ConnectionPool(url, Math.ceil(poolSize / 2), WRITE_SILENCE_MS);
  const operators = new ConnectionPool(url, CONSOLE_CONNECTIONS, READ_SILENCE_MS);
  const queries = dataSource(url, [TaskEntity, PushConfigEntity], poolSize, READ_SILENCE_MS);
  const agents = dataSource(url, entities, poolSize, leaseMs);
  const duties = new PostgresDutyStore(lease, readers, { url, leaseMs, maxBlockMs });
  const close = async (): Promise<void> => {
    const sources = [queries, agents].filter(({ isInitialized }) => isInitialized);
    await Promise.all([
      duties.close(),
      writer.end(),
      lease.end(),
      readers.end(),
      background.end(),
      operators.end(),
      ...sources.map((source) => source.destroy()),
    ]);
  };
  try {
    await queries.initialize();
    await agents.initialize();
  } catch (error) {
    await close();
    throw error;
  }
  return {
    store: new PostgresTaskStore(writer, readers, queries.getRepository(TaskEntity), nodeId),
    agentStore: new PostgresAgentStore(readers),
    memoryStore: new PostgresMemoryStore(readers, nodeId),
    duties,
    pushConfigStore: new PostgresPushConfigStore(readers, queries.getRepository(PushConfigEntity)),
    deliveries: new PostgresDeliveryStore(background),
    retention: new PostgresRetentionStore(background),
    inspection: new PostgresInspectionStore(operators),
    transactions: new PostgresTransactions(agents, Math.floor(leaseMs / 2), nodeId),
    close,
  };
}

async function requireCurrentSchema(url: string): Promise<void> {
  const status = await schemaStatus(url);
  refuseNewerSchema(status);
  if (status.pending.length > 0)
    throw new Error(`Its schema lacks ${status.pending.join(', ')}: run "a2a-cluster db upgrade"`);
}

function dataSource(url: string, entities: Entities, poolSize: number, silenceMs: number): DataSource {
  return new DataSource({
    type: 'postgres',
    url,
    entities,
    installExtensions: false,
    extra: poolConfig(poolSize, silenceMs),
    poolErrorHandler: () => undefined,
  });
}
