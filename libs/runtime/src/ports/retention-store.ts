/** A log that can be pruned up to `version`. */
export interface Prunable {
  readonly id: string;
  readonly version: number;
  readonly bytes: number;
}

export interface Snapshot {
  readonly taskId: string;
  readonly version: number;
  /** The number of the latest turn. */
  readonly turn: number;
  readonly json: string;
}

/** Each call does one small batch, and leaves alone what a clean-up or a webhook still needs. */
export interface RetentionStore {
  /** Whether `lease` is the first of the living leases. Work is safe on any node, and wasted on more than one. */
  isKeeper(lease: string): Promise<boolean>;
  /** Finished tasks. */
  findUnpruned(ageMs: number): Promise<Prunable[]>;
  /** Replaces each log by its one snapshot, which keeps the log's last number. */
  prune(snapshots: readonly Snapshot[]): Promise<void>;
  /** The latest old checkpoint of each task that has not finished. */
  findOldCheckpoints(ageMs: number): Promise<Prunable[]>;
  /** Replaces the events up to each such checkpoint by a snapshot. */
  pruneBehind(snapshots: readonly Snapshot[]): Promise<void>;
  /** Also deletes the hidden tasks of direct replies once no retry can ask for them. Gives how many went. */
  deleteFinished(ageMs: number | undefined): Promise<number>;
  /** Those that have not changed for so long. Gives how many went. */
  deleteMemories(ageMs: number): Promise<number>;
}
