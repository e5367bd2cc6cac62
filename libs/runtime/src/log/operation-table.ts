import type { StepEvent } from '@a2a/protocol';
import { type Outcome, TURN_SCOPE } from './note.js';

export interface RecordedOperation {
  readonly number: number;
  readonly name: string;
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
  apply(
    { name, phase, op, scope, occurrence = 1 }: StepEvent,
    at: number,
    leadMs: number,
    outcome: Outcome | undefined,
  ): number {
    const number = op ?? this.inheritedNumbers.get(name) ?? this.byNumber.size + 1;
    const known = this.byNumber.get(number);
    this.set({
      number,
      name,
      occurrence,
      scope: op === undefined ? undefined : (scope ?? TURN_SCOPE),
      inherited: op === undefined || known?.inherited,
      begunAt: known?.begunAt ?? at,
      leadMs: known?.leadMs ?? leadMs,
      finishedAt: phase === 'started' ? undefined : at,
      outcome,
    });
    return number;
  }

  /** A new run begins with the event `at`. */
  cutOpenOnes(at: number): void {
    for (const operation of this.byNumber.values()) {
      if ((operation.finishedAt ?? operation.cutAt) === undefined) this.set({ ...operation, cutAt: at });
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
