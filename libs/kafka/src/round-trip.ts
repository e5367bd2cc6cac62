import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '@a2a/protocol';
import { withDeadline } from '@a2a/runtime';
import { type KafkaConnection, KafkaSession } from './kafka-session.js';

const TIMEOUT_MS = 20_000;
const MAX_TRIES = 5;
const PAUSE_MS = 1000;

class ConsumerCrash extends Error {}

/** Sends one record through the topic as a node would, and gives the milliseconds until it came back. Nodes ignore it. */
export async function kafkaRoundTrip(connection: KafkaConnection): Promise<number> {
  for (let tries = 1; ; tries++) {
    try {
      return await tryRoundTrip(connection);
    } catch (error) {
      // A new cluster turns its first consumers away while it sets up their coordinator.
      if (!(error instanceof ConsumerCrash) || tries === MAX_TRIES) throw error;
      await sleep(PAUSE_MS);
    }
  }
}

async function tryRoundTrip(connection: KafkaConnection): Promise<number> {
  const probe = `probe-${randomUUID()}`;
  const session = new KafkaSession({ ...connection, groupId: `a2a-${probe}` });
  const roundTrip = new Promise<number>((resolve, reject) => {
    let sentAt = 0;
    const positioned = (): void => {
      sentAt = performance.now();
      session.send([{ key: probe, value: Buffer.alloc(0) }]).catch(reject);
    };
    const record = (key: string): void => {
      if (key === probe) resolve(performance.now() - sentAt);
    };
    const broken = (cause: unknown): void => reject(new ConsumerCrash(messageOf(cause), { cause }));
    session.open({ positioned, record, lagged: () => undefined, broken }).catch(reject);
  });
  try {
    return await withDeadline(roundTrip, TIMEOUT_MS, () => new Error(`No record came back within ${TIMEOUT_MS} ms`));
  } finally {
    await session.close();
  }
}
