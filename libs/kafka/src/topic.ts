import { setTimeout as sleep } from 'node:timers/promises';
import type { Admin } from 'kafkajs';

const PARTITIONS = 6;
const RETENTION_MS = 10 * 60_000;
const LEADERS_WAIT_MS = 10_000;
const LEADERS_PAUSE_MS = 100;

/** Creates the topic if it is missing, and resolves once all its partitions are served. */
export async function ensureTopic(admin: Admin, topic: string, isWanted: () => boolean): Promise<void> {
  try {
    await admin.connect();
    // Asking first spares the node the right to create topics. Losing a race to create it is not an error.
    if (!(await admin.listTopics()).includes(topic)) {
      const configEntries = ['retention.ms', 'segment.ms'].map((name) => ({ name, value: String(RETENTION_MS) }));
      await admin.createTopics({
        topics: [{ topic, numPartitions: PARTITIONS, configEntries }],
        waitForLeaders: false,
      });
    }
    await untilLeadersAnswer(admin, topic, isWanted);
  } finally {
    await admin.disconnect();
  }
}

/** A new topic is listed, with its leaders, before they serve it, so kafkajs's own wait is not enough. */
async function untilLeadersAnswer(admin: Admin, topic: string, isWanted: () => boolean): Promise<void> {
  for (const giveUpAt = Date.now() + LEADERS_WAIT_MS; ;) {
    try {
      await admin.fetchTopicOffsets(topic);
      return;
    } catch (error) {
      if (Date.now() >= giveUpAt || !isWanted()) throw error;
      await sleep(LEADERS_PAUSE_MS);
    }
  }
}
