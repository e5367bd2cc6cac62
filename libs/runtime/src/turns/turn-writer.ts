import { TaskTooLarge } from '../agent/content.js';
import type { Appended, GroupCommit } from '../log/group-commit.js';
import type { LogEntry } from '../log/log-entry.js';
import type { Draft } from '../log/sealed-write.js';
import type { OpenTransaction } from '../ports/transactions.js';

/** Past this, an awaited emit waits for the next commit. */
const BUFFER_BYTES = 256 * 1024;
/** How far the event that ends a turn may pass the task's limit. */
const ENDING_ALLOWANCE_BYTES = 64 * 1024;

export interface WriterStart {
  readonly taskId: string;
  readonly version: number;
  readonly lease: string;
  readonly bytes: number;
  readonly maxTaskBytes: number;
}

export interface WriterEvents {
  /** Someone else wrote to the task or took its turn. Nothing more can be written. */
  fenced(): void;
  /** The database refused the events themselves. They and all that was buffered are lost. */
  failed(error: unknown): void;
}

/** Buffers one run's events and writes them in order, each write conditional on the task's version and the lease. */
export class TurnWriter {
  private buffer: LogEntry[] = [];
  private bufferedBytes = 0;
  private room: Promise<void> | undefined;
  private openRoom: (() => void) | undefined;
  private writes: Promise<unknown> = Promise.resolve();
  private pendingWrites = 0;
  private versionSeen = 0;
  private isFenced = false;
  private version: number;
  private taskBytes: number;

  constructor(
    private readonly start: WriterStart,
    private readonly commits: GroupCommit,
    private readonly events: WriterEvents,
  ) {
    this.version = start.version;
    this.taskBytes = start.bytes;
  }

  push(entry: LogEntry): void {
    if (this.isFenced) return;
    this.bufferedBytes += this.charge(entry);
    if (this.buffer.push(entry) === 1) void this.inOrder(() => this.flush());
  }

  hasRoom(): Promise<void> {
    if (this.bufferedBytes < BUFFER_BYTES) return Promise.resolve();
    return (this.room ??= new Promise((resolve) => (this.openRoom = resolve)));
  }

  /** Whether all that was pushed so far was committed under the lease. */
  async committed(): Promise<boolean> {
    await this.writes;
    return !this.isFenced;
  }

  /** Commits `entry` and the agent's transaction together, after all that was pushed before. */
  commitWith(transaction: OpenTransaction, entry: LogEntry): Promise<boolean> {
    this.charge(entry);
    return this.inOrder(async () => {
      if (this.isFenced) return false;
      const commit = transaction.commitWith.bind(transaction);
      this.advance(await this.commits.appendWith(this.start.taskId, this.draft([entry]), commit));
      return !this.isFenced;
    });
  }

  /** The task's feed has got this far. Any event that this writer did not write is someone else's. */
  observe(version: number): void {
    this.versionSeen = version;
    if (this.pendingWrites === 0 && version > this.version) this.fence();
  }

  /** The task's limit also bounds the buffer of an agent that does not await its emits. */
  private charge({ json, note = '', change }: LogEntry): number {
    const bytes = Buffer.byteLength(json) + Buffer.byteLength(note);
    const { maxTaskBytes } = this.start;
    const isExempt = change?.duty !== undefined && bytes <= ENDING_ALLOWANCE_BYTES;
    if (this.taskBytes + bytes > maxTaskBytes && !isExempt) {
      throw new TaskTooLarge(`The task has reached its size limit of ${maxTaskBytes} bytes (A2A_MAX_TASK_BYTES).`);
    }
    this.taskBytes += bytes;
    return bytes;
  }

  private inOrder<T>(write: () => Promise<T>): Promise<T> {
    this.pendingWrites++;
    const result = this.writes.then(write);
    const settle = (): void => {
      this.pendingWrites--;
      this.observe(this.versionSeen);
    };
    this.writes = result.then(settle, settle);
    return result;
  }

  private async flush(): Promise<void> {
    if (this.buffer.length === 0) return;
    try {
      this.advance(await this.commits.appendPatiently(this.start.taskId, () => this.draft(this.takeBuffer())));
    } catch (error) {
      this.takeBuffer();
      this.events.failed(error);
    }
  }

  private draft(entries: readonly LogEntry[]): Draft {
    return { entries, expectedVersion: this.version, expectedLease: this.start.lease };
  }

  private takeBuffer(): LogEntry[] {
    const entries = this.buffer;
    this.buffer = [];
    this.bufferedBytes = 0;
    this.openRoom?.();
    this.room = undefined;
    return entries;
  }

  private advance(appended: Appended): void {
    if (appended) this.version += appended.length;
    else this.fence();
  }

  private fence(): void {
    if (this.isFenced) return;
    this.isFenced = true;
    this.takeBuffer();
    this.events.fenced();
  }
}
