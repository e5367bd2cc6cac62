import { TaskProjection } from '@a2a/protocol';
import type { DutyStore } from '../ports/duty-store.js';
import type { Logger } from '../ports/logger.js';
import type { RetentionStore } from '../ports/retention-store.js';
import type { TaskStore } from '../ports/task-store.js';
import type { RuntimeSettings } from '../settings.js';
import { Repeater } from '../timing/repeater.js';

const IDLE_MS = 60_000;
/** Between batches, so that live traffic comes first. */
const BUSY_MS = 20;
const BATCH_BYTES = 4 * 1024 * 1024;

export interface HousekeeperServices extends Pick<RuntimeSettings, 'nodeId' | 'logRetentionMs' | 'taskRetentionMs'> {
  readonly store: TaskStore;
  readonly duties: DutyStore;
  readonly retention: RetentionStore;
  readonly log: Logger;
}

/** Forgets old receipts, prunes old logs and deletes old tasks, a small batch at a time. */
export function housekeeper(services: HousekeeperServices): Repeater {
  const { duties, retention, nodeId, logRetentionMs, taskRetentionMs } = services;
  let isBusy = false;
  const keepHouse = async (): Promise<void> => {
    isBusy = false;
    if (!(await retention.isKeeper(nodeId))) return;
    const done = [
      await duties.forgetExpired(),
      await retention.deleteFinished(taskRetentionMs),
      await pruneLogs(services),
    ];
    isBusy = done.some(Boolean);
  };
  const idleMs = Math.min(IDLE_MS, logRetentionMs, taskRetentionMs ?? Infinity);
  return new Repeater(keepHouse, () => (isBusy ? BUSY_MS : idleMs), services.log);
}

async function pruneLogs({ store, retention, logRetentionMs }: HousekeeperServices): Promise<number> {
  let bytes = 0;
  const heads = (await retention.findUnpruned(logRetentionMs)).filter(
    (head, index) => (bytes += head.bytes) <= BATCH_BYTES || index === 0,
  );
  if (heads.length === 0) return 0;
  const snapshots = Array.from(await store.readLogs(heads, true), ([taskId, log]) => ({
    taskId,
    version: log.at(-1)?.number ?? 0,
    json: JSON.stringify({ task: TaskProjection.of(log).view({ historyLength: Infinity }) }),
  }));
  await retention.prune(snapshots);
  return snapshots.length;
}
