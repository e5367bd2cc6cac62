import { unavailable } from '@a2a/protocol';
import type { GroupCommit } from '../log/group-commit.js';
import type { DutyStore } from '../ports/duty-store.js';
import type { TurnStart } from '../turns/turn-host.js';

/** Puts turns in the cluster's queue, as far as that has room. */
export class QueueAdmission {
  private beingQueued = 0;
  private counting: Promise<number> | undefined;

  constructor(
    private readonly duties: Pick<DutyStore, 'countQueued'>,
    private readonly commits: GroupCommit,
    private readonly maxQueuedTurns: number,
  ) {}

  /** False if the write's terms failed. */
  async enqueue({ taskId, task, draft, commit }: TurnStart): Promise<boolean> {
    const { maxQueuedTurns } = this;
    const ahead = this.beingQueued++;
    try {
      if (ahead + (await this.countQueued()) >= maxQueuedTurns) {
        throw unavailable(`The queue is full (A2A_MAX_QUEUED_TURNS is ${maxQueuedTurns})`);
      }
      const appended = await (commit?.(draft) ?? this.commits.append(taskId, draft));
      if (appended) task.applyWritten(appended, draft.entries);
      return appended !== undefined;
    } finally {
      this.beingQueued--;
    }
  }

  /** Turns that come together share a count, which also keeps them in their order. */
  private countQueued(): Promise<number> {
    return (this.counting ??= this.duties.countQueued(this.maxQueuedTurns).finally(() => (this.counting = undefined)));
  }
}
