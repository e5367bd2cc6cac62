import type { EntityManager } from 'typeorm';
import type { CommittedWrites, TaskWrite } from './task-store.js';

export interface OpenTransaction {
  readonly manager: EntityManager;
  /** Adds the write and commits. If the write is refused, nothing is committed. */
  commitWith(write: TaskWrite): Promise<CommittedWrites>;
  /** Whether the connection has been lost, so that an error says nothing about the agent's SQL. */
  wasCutOff(error: unknown): boolean;
  /** Rolls back unless committed, and frees the connection. */
  end(): Promise<void>;
}

/** Transactions for `ctx.transaction`, on a pool of their own. */
export interface Transactions {
  begin(): Promise<OpenTransaction>;
}
