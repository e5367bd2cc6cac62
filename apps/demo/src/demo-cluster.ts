import { randomBytes } from 'node:crypto';
import { fileURLToPath } from 'node:url';
import { type Child, LocalKafka, LocalPostgres, type NodeProcess, spawnServe, whenListening } from '@a2a/local';

const CLI = fileURLToPath(new URL('../../cli/src/main.js', import.meta.url));
const AGENT = fileURLToPath(new URL('analyst-agent.js', import.meta.url));

export const DEMO_LEASE_MS = 2000;

/** PostgreSQL, perhaps Kafka, and two nodes, all private to this run. */
export class DemoCluster {
  readonly keys = { alice: randomBytes(24).toString('hex'), bob: randomBytes(24).toString('hex') };
  private readonly nodes: Child[] = [];
  private postgres: LocalPostgres | undefined;
  private kafka: LocalKafka | undefined;

  async start(withKafka: boolean): Promise<{ a: NodeProcess; b: NodeProcess }> {
    this.postgres = await LocalPostgres.start();
    console.log(`PostgreSQL is up on port ${this.postgres.port}.`);
    if (withKafka) {
      this.kafka = await LocalKafka.start();
      console.log(`Kafka is up on port ${this.kafka.port}.`);
    }
    const settings = {
      A2A_DATABASE_URL: this.postgres.url(),
      A2A_API_KEYS: `alice:${this.keys.alice},bob:${this.keys.bob}`,
      A2A_LEASE_MS: String(DEMO_LEASE_MS),
      // With so slow a poll, what arrives at once can only have come through Kafka.
      ...(this.kafka && { A2A_KAFKA_BROKERS: this.kafka.address, A2A_POLL_MS: '60000' }),
    };
    const [a, b] = await Promise.all([this.startNode('A', settings), this.startNode('B', settings)]);
    return { a, b };
  }

  async stop(): Promise<void> {
    await Promise.all(this.nodes.map((node) => node.stop('SIGKILL')));
    await Promise.all([this.postgres?.remove(), this.kafka?.remove()]);
  }

  private async startNode(name: string, settings: Record<string, string>): Promise<NodeProcess> {
    const child = spawnServe(CLI, AGENT, { ...settings, A2A_NODE_ID: name });
    this.nodes.push(child);
    const node = await whenListening(child);
    if (this.kafka) await child.lineWith('Kafka is connected');
    console.log(`Node ${name} is up: ${node.url}, gRPC on ${node.grpcAddress}.`);
    return node;
  }
}
