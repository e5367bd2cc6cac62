import type { TaskLoader } from '../log/task-loader.js';
import type { DutyStore } from '../ports/duty-store.js';
import type { Logger } from '../ports/logger.js';
import type { Prunable, RetentionStore, Snapshot } from '../ports/retention-store.js';
import type { RuntimeSettings } from '../settings.js';
import { Repeater } from '../timing/repeater.js';

const IDLE_MS = 60_000;
/** Between batches, so that live traffic comes first. */
const BUSY_MS = 20;
const BATCH_BYTES = 4 * 1024 * 1024;

export interface HousekeeperServices {
  readonly settings: Pick<RuntimeSettings, 'nodeId' | 'logRetentionMs' | 'taskRetentionMs' | 'memoryRetentionMs'>;
  readonly loader: TaskLoader;
  readonly duties: Pick<DutyStore, 'forgetExpired'>;
  readonly retention: RetentionStore;
  readonly log: Logger;
}

/** Forgets old receipts, prunes old logs and deletes old tasks and memories, a small batch at a time. */
export function housekeeper({ settings, loader, duties, retention, log }: HousekeeperServices): Repeater {
  const { nodeId, logRetentionMs, taskRetentionMs, memoryRetentionMs } = settings;
  const prune = async (found: readonly Prunable[], save: (snapshots: Snapshot[]) => Promise<void>): Promise<number> => {
    if (found.length > 0) await save(await snapshotsOf(found, loader));
    return found.length;
  };
  let isBusy = false;
  const keepHouse = async (): Promise<void> => {
    isBusy = false;
    if (!(await retention.isKeeper(nodeId))) return;
    const done = [
      await duties.forgetExpired(),
      await retention.deleteFinished(taskRetentionMs),
      memoryRetentionMs && (await retention.deleteMemories(memoryRetentionMs)),
      await prune(await retention.findUnpruned(logRetentionMs), retention.prune.bind(retention)),
      await prune(await retention.findOldCheckpoints(logRetentionMs), retention.pruneBehind.bind(retention)),
    ];
    isBusy = done.some(Boolean);
  };
  const idleMs = Math.min(IDLE_MS, logRetentionMs, taskRetentionMs ?? Infinity, memoryRetentionMs ?? Infinity);
  return new Repeater(keepHouse, () => (isBusy ? BUSY_MS : idleMs), log);
}

async function snapshotsOf(found: readonly Prunable[], loader: TaskLoader): Promise<Snapshot[]> {
  let bytes = 0;
  const batch = found.filter((prunable, index) => (bytes += prunable.bytes) <= BATCH_BYTES || index === 0);
  return Array.from(await loader.loadAll(batch, 'task'), ([taskId, task]) => ({
    taskId,
    version: task.version,
    turn: task.turnNumber,
    json: JSON.stringify({ task: task.view({ historyLength: Infinity }) }),
  }));
}
