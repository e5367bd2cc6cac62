import type { TaskHead } from './task-store.js';

export interface Snapshot {
  readonly taskId: string;
  readonly version: number;
  readonly json: string;
}

/** Each call does one small batch, and only on finished tasks that owe no clean-up and no webhook. */
export interface RetentionStore {
  /** Whether `lease` is the first of the living leases. Work is safe on any node, and wasted on more than one. */
  isKeeper(lease: string): Promise<boolean>;
  findUnpruned(ageMs: number): Promise<TaskHead[]>;
  /** Replaces each log by its one snapshot, which keeps the log's last number. */
  prune(snapshots: readonly Snapshot[]): Promise<void>;
  /** Also deletes the hidden tasks of direct replies once no retry can ask for them. Gives how many went. */
  deleteFinished(ageMs: number | undefined): Promise<number>;
}
