import { randomBytes } from 'node:crypto';
import { fileURLToPath } from 'node:url';
import { type Child, LocalKafka, LocalPostgres, type NodeProcess, spawnServe, whenListening } from '@a2a/local';

const CLI = fileURLToPath(new URL('../../cli/src/main.js', import.meta.url));
const AGENTS = fileURLToPath(new URL('demo-agents.js', import.meta.url));

export const DEMO_LEASE_MS = 2000;

interface Nodes {
  readonly a: NodeProcess;
  readonly b: NodeProcess;
}

/** PostgreSQL, perhaps Kafka, and two nodes, all private to this run. */
export class DemoCluster {
  readonly keys = { alice: randomBytes(24).toString('hex'), bob: randomBytes(24).toString('hex') };
  private readonly children = new Map<string, Child>();
  private settings: Record<string, string> = {};
  private postgres: LocalPostgres | undefined;
  private kafka: LocalKafka | undefined;

  async start(withKafka: boolean): Promise<Nodes> {
    this.postgres = await LocalPostgres.start();
    console.log(`PostgreSQL is up on port ${this.postgres.port}.`);
    if (withKafka) {
      this.kafka = await LocalKafka.start();
      console.log(`Kafka is up on port ${this.kafka.port}.`);
    }
    this.settings = {
      A2A_DATABASE_URL: this.postgres.url(),
      A2A_API_KEYS: `alice:${this.keys.alice},bob:${this.keys.bob}`,
      A2A_LEASE_MS: String(DEMO_LEASE_MS),
      // With so slow a poll, what arrives at once can only have come through Kafka.
      ...(this.kafka && { A2A_KAFKA_BROKERS: this.kafka.address, A2A_POLL_MS: '60000' }),
    };
    return this.startMissingNodes();
  }

  /** Gives both nodes, after starting each that is not running. */
  async startMissingNodes(): Promise<Nodes> {
    const [a, b] = await Promise.all([this.nodeNamed('A'), this.nodeNamed('B')]);
    return { a, b };
  }

  async killNodes(): Promise<void> {
    await Promise.all(Array.from(this.children.values(), (child) => child.stop('SIGKILL')));
  }

  async stop(): Promise<void> {
    await this.killNodes();
    await Promise.all([this.postgres?.remove(), this.kafka?.remove()]);
  }

  private async nodeNamed(name: string): Promise<NodeProcess> {
    const earlier = this.children.get(name);
    if (earlier && !earlier.endedBy) return whenListening(earlier);
    const child = spawnServe(CLI, AGENTS, { ...this.settings, A2A_NODE_ID: name });
    this.children.set(name, child);
    const node = await whenListening(child);
    if (this.kafka) await child.lineWith('Kafka is connected');
    console.log(
      `${earlier ? '  ' : ''}Node ${name} is up${earlier ? ' again' : ''}: ${node.url}, gRPC on ${node.grpcAddress}.`,
    );
    return node;
  }
}
