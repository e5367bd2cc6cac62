import { randomUUID } from 'node:crypto';
import { withDeadline } from '@a2a/runtime';
import { type KafkaConnection, KafkaSession } from './kafka-session.js';

const TIMEOUT_MS = 20_000;

/** Sends one record through the topic as a node would, and gives the milliseconds until it came back. Nodes ignore it. */
export async function kafkaRoundTrip(connection: KafkaConnection): Promise<number> {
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
    session.open({ positioned, record, lagged: () => undefined, broken: reject }).catch(reject);
  });
  try {
    return await withDeadline(roundTrip, TIMEOUT_MS, () => new Error(`No record came back within ${TIMEOUT_MS} ms`));
  } finally {
    await session.close();
  }
}
