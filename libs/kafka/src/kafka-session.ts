import './idle-timer-fix.js';
import { connect, isIP, type Socket } from 'node:net';
import { connect as connectTls, type SecureContextOptions } from 'node:tls';
import kafkajs, { type Consumer, type Kafka, type Producer, type SASLOptions } from 'kafkajs';
import { atMost } from '@a2a/runtime';
import { ensureTopic } from './topic.js';

const REQUEST_TIMEOUT_MS = 5000;
/** A record ends a fetch at once; this only bounds how long an idle one stays open. */
const FETCH_WAIT_MS = 500;
const LEAVE_MS = 1000;

export interface KafkaConnection {
  readonly brokers: readonly string[];
  readonly topic: string;
  /** Absent for plaintext. */
  readonly tls?: Pick<SecureContextOptions, 'ca' | 'cert' | 'key'> | undefined;
  readonly sasl?:
    { mechanism: 'plain' | 'scram-sha-256' | 'scram-sha-512'; username: string; password: string } | undefined;
}

export interface KafkaOptions extends KafkaConnection {
  /** Must be this node's alone, or the nodes would split the records between them. */
  readonly groupId: string;
}

export interface KafkaRecord {
  readonly key: string;
  readonly value: Buffer;
}

export interface SessionEvents {
  /** From here on, no record is missed. */
  positioned(): void;
  record(key: string, value: Buffer | null): void;
  lagged(seconds: number): void;
  broken(error: unknown): void;
}

/** One producer and one consumer, used until either fails. kafkajs does not recover reliably, so it is never asked to. */
export class KafkaSession {
  private readonly sockets = new Set<Socket>();
  private readonly kafka: Kafka;
  private readonly producer: Producer;
  private readonly consumer: Consumer;
  private isClosed = false;

  constructor(private readonly options: KafkaOptions) {
    const retry = { retries: 2, initialRetryTime: 100, restartOnFailure: () => Promise.resolve(false) };
    this.kafka = new kafkajs.Kafka({
      clientId: 'a2a-cluster',
      brokers: [...options.brokers],
      sasl: options.sasl as SASLOptions | undefined,
      connectionTimeout: 3000,
      requestTimeout: REQUEST_TIMEOUT_MS,
      retry,
      logLevel: kafkajs.logLevel.NOTHING,
      socketFactory: ({ host, port, onConnect }) => this.openSocket(host, port, onConnect),
    });
    const createPartitioner = kafkajs.Partitioners.DefaultPartitioner;
    this.producer = this.kafka.producer({ allowAutoTopicCreation: false, createPartitioner });
    this.consumer = this.kafka.consumer({
      groupId: options.groupId,
      allowAutoTopicCreation: false,
      maxWaitTimeInMs: FETCH_WAIT_MS,
      rebalanceTimeout: 10_000,
      retry,
    });
  }

  async open(events: SessionEvents): Promise<void> {
    const { consumer, producer } = this;
    await ensureTopic(this.kafka.admin(), this.options.topic, () => !this.isClosed);
    await producer.connect();
    await consumer.connect();
    await consumer.subscribe({ topics: [this.options.topic] });
    consumer.on(consumer.events.CRASH, ({ payload }) => {
      events.broken(payload.error);
    });
    oncePositioned(consumer, () => events.positioned());
    await consumer.run({
      autoCommit: false,
      eachBatch: ({ batch }) => {
        for (const { key, value } of batch.messages) events.record(key?.toString() ?? '', value);
        const [oldest] = batch.messages;
        if (oldest) events.lagged((Date.now() - Number(oldest.timestamp)) / 1000);
        return Promise.resolve();
      },
    });
  }

  /** The leader's word is enough, since a lost record is only a gap. */
  async send(messages: KafkaRecord[]): Promise<void> {
    await this.producer.send({ topic: this.options.topic, messages, acks: 1, timeout: REQUEST_TIMEOUT_MS });
  }

  async close(): Promise<void> {
    const leaving = Promise.allSettled([this.consumer.disconnect(), this.producer.disconnect()]);
    await atMost(LEAVE_MS, leaving);
    this.isClosed = true;
    for (const socket of this.sockets) socket.destroy(new Error('The session is closed'));
  }

  private openSocket(host: string, port: number, onConnect: () => void): Socket {
    if (this.isClosed) throw new Error('The session is closed');
    const { tls } = this.options;
    const socket = tls
      ? connectTls({ ...tls, host, port, servername: isIP(host) ? undefined : host }, onConnect)
      : connect({ host, port }, onConnect);
    this.sockets.add(socket.setNoDelay().setKeepAlive(true, 60_000));
    return socket.on('close', () => this.sockets.delete(socket));
  }
}

/**
 * run() resolves before the consumer has a position in the topic, and FETCH also follows an error that kafkajs swallowed.
 * Only a fetch that a broker answered shows a position, and joining the group again forgets it.
 */
function oncePositioned(consumer: Consumer, positioned: () => void): void {
  const { REQUEST, GROUP_JOIN, FETCH } = consumer.events;
  let wasAnswered = false;
  const removers = [
    consumer.on(REQUEST, ({ payload }) => (wasAnswered ||= payload.apiName === 'Fetch')),
    consumer.on(GROUP_JOIN, () => (wasAnswered = false)),
    consumer.on(FETCH, () => {
      if (!wasAnswered) return;
      for (const remove of removers) remove();
      positioned();
    }),
  ];
}
