import type { OperationKind, StepEvent } from '@a2a/protocol';
import { type Outcome, type StoredError, TURN_SCOPE } from './note.js';

/** What an operation is waiting for. It outlasts the run that began it. */
export interface OpenWait extends Pick<StepEvent, 'until' | 'callee'> {
  /** The last of the callee's events that this task shows. */
  readonly mirrored?: number;
  /** Why a step's last attempt failed. */
  readonly failure?: StoredError | undefined;
}

export interface RecordedOperation {
  readonly number: number;
  readonly name: string;
  readonly kind?: OperationKind | undefined;
  readonly occurrence: number;
  /** Unknown for a step of the first journal format, until a later run starts it again. */
  readonly scope?: number | undefined;
  /** It was begun in the first journal format, where its name alone made its idempotency key. */
  readonly inherited?: boolean | undefined;
  /** The number of the event that first began it. */
  readonly begunAt: number;
  /** The number of the first run that came after its last start, if it has not finished. */
  readonly cutAt?: number | undefined;
  /** How long the code that asked for it may have spent on other things than steps. */
  readonly leadMs: number;
  /** The number of the event that finished it, which is its place in the journal. */
  readonly finishedAt?: number | undefined;
  readonly outcome?: Outcome | undefined;
  readonly hasFailed?: boolean;
  readonly wait?: OpenWait | undefined;
  readonly failedAttempts?: number | undefined;
  /** It belongs to a try that has been set aside. Any outcome holds if it is asked for, but it need not be. */
  readonly isOptional?: boolean | undefined;
  /** The task that this call had in a failed turn. */
  readonly formerCallee?: string | undefined;
}

/** The operations that a turn has begun, and how they are nested. */
export class OperationTable {
  private readonly byNumber = new Map<number, RecordedOperation>();
  private readonly inheritedNumbers = new Map<string, number>();

  constructor(operations: Iterable<RecordedOperation> = []) {
    for (const operation of operations) this.set(operation);
  }

  get all(): RecordedOperation[] {
    return [...this.byNumber.values()];
  }

  get(number: number): RecordedOperation | undefined {
    return this.byNumber.get(number);
  }

  inheritedNumber(name: string): number | undefined {
    return this.inheritedNumbers.get(name);
  }

  /** Gives the operation's number. */
  apply(event: StepEvent, at: number, leadMs: number, outcome: Outcome | undefined): number {
    const { name, kind, phase, op, scope, occurrence = 1 } = event;
    const number = op ?? this.inheritedNumbers.get(name) ?? this.byNumber.size + 1;
    const known = this.byNumber.get(number);
    const isOver = phase === 'finished' || phase === 'failed';
    const isWaiting = phase === 'retrying' || (phase === 'started' && kind !== undefined);
    this.set({
      number,
      name,
      kind,
      occurrence,
      scope: op === undefined ? undefined : (scope ?? TURN_SCOPE),
      inherited: op === undefined || known?.inherited,
      begunAt: known && !known.isOptional ? known.begunAt : at,
      leadMs: known?.leadMs ?? leadMs,
      finishedAt: isOver ? at : undefined,
      outcome: isOver ? outcome : undefined,
      wait: isWaiting ? { until: event.until, callee: event.callee, failure: outcome?.failure } : undefined,
      failedAttempts: phase === 'retrying' ? (known?.failedAttempts ?? 0) + 1 : known?.failedAttempts,
      ...(phase === 'failed' && { hasFailed: true }),
    });
    if (phase === 'retrying') this.reopenLastFailures(number);
    return number;
  }

  noteMirrored(number: number, mirrored: number): void {
    const call = this.byNumber.get(number);
    if (call) this.set({ ...call, wait: { ...call.wait, mirrored } });
  }

  /**
   * Makes this the journal of a new task, whose log begins again at 1, after one that failed at event `failedAt`.
   * The operation that failed it runs again, and so does all that was open.
   */
  takeUp(culprit: number | undefined, failedAt: number): void {
    const since = (culprit === undefined ? undefined : this.get(culprit)?.finishedAt) ?? Infinity;
    for (const { number, scope, begunAt, finishedAt, hasFailed } of this.all) {
      const isOptional = scope === TURN_SCOPE && begunAt > since;
      if (finishedAt === undefined || (isOptional && hasFailed)) this.reopen(number);
      const operation = this.get(number);
      if (operation && isOptional) this.set({ ...operation, isOptional });
    }
    this.reopenLastFailures(TURN_SCOPE);
    const earlier = (at: number | undefined): number | undefined => (at === undefined ? at : at - failedAt);
    for (const operation of this.all) {
      const { begunAt, finishedAt, cutAt } = operation;
      this.set({ ...operation, begunAt: begunAt - failedAt, finishedAt: earlier(finishedAt), cutAt: earlier(cutAt) });
    }
  }

  /**
   * Lets the failures and the reads of memory in `scope` happen again, if nothing else began there after them. Earlier
   * ones stand, since the code went on from them.
   */
  private reopenLastFailures(scope: number): void {
    const inScope = this.all.filter((operation) => operation.scope === scope && !operation.isOptional);
    const lastStart = inScope.reduce((last, each) => (isRead(each) ? last : Math.max(last, each.begunAt)), -Infinity);
    for (const operation of inScope.filter(({ finishedAt = -Infinity }) => finishedAt >= lastStart)) {
      if (isRead(operation)) this.reopen(operation.number, true);
      else if (operation.hasFailed) this.reopen(operation.number);
    }
  }

  /** Makes the operation one that was cut off, with all its attempts. */
  private reopen(number: number, isOptional?: true): void {
    const known = this.byNumber.get(number);
    if (!known) return;
    const { name, kind, occurrence, scope, inherited, begunAt, cutAt, leadMs, wait, outcome } = known;
    const formerCallee = kind === 'call' ? (wait?.callee?.taskId ?? outcome?.callee ?? known.formerCallee) : undefined;
    this.set({ number, name, kind, occurrence, scope, inherited, begunAt, cutAt, leadMs, formerCallee, isOptional });
    this.reopenLastFailures(number);
  }

  /** A new run begins with the event `at`. */
  cutOpenOnes(at: number): void {
    for (const operation of this.byNumber.values()) {
      if ((operation.finishedAt ?? operation.cutAt ?? operation.wait) === undefined)
        this.set({ ...operation, cutAt: at });
    }
  }

  isFinished(number: number): boolean {
    return this.byNumber.get(number)?.finishedAt !== undefined;
  }

  /** Whether `number` is `scope` or lies inside it, at any depth. */
  isWithin(number: number, scope: number): boolean {
    return scope === TURN_SCOPE || this.lineOf(number).includes(scope);
  }

  /** The operation whose delivery stands for this one in a re-run: the outermost finished one that it is within. */
  carrierOf(number: number): number | undefined {
    return this.lineOf(number).findLast((each) => this.isFinished(each));
  }

  /** The operation, then each step around it. */
  private lineOf(number: number): number[] {
    const line = [];
    for (let next: number | undefined = number; next; next = this.byNumber.get(next)?.scope) line.push(next);
    return line;
  }

  private set(operation: RecordedOperation): void {
    this.byNumber.set(operation.number, operation);
    if (operation.inherited) this.inheritedNumbers.set(operation.name, operation.number);
  }
}

function isRead({ kind, name }: RecordedOperation): boolean {
  return kind === 'memory' && name.startsWith('get ');
}
