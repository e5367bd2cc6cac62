import type { OperationKind } from '@a2a/protocol';
import type { Operation } from '../journal/journal.js';
import type { PendingOutcome } from '../journal/pending-outcome.js';
import type { Request } from '../journal/scope.js';
import type { Outcome } from '../log/note.js';
import { outcomeEntry } from '../log/operation-entries.js';
import type { HeadChange } from '../ports/task-store.js';
import type { Place } from './place.js';
import type { RunControl } from './run-control.js';
import type { TurnLog } from './turn-log.js';

const MAX_CAUSES = 8;

export interface OperationRequest {
  readonly name: string;
  readonly kind?: OperationKind;
  /** The promise that the agent holds, if this operation is only a part of it. */
  readonly held?: PendingOutcome | undefined;
}

/** A step that ends the turn is not recorded: a re-run would skip it, and go on past the ending. */
export class EndedInside extends Error {}

/** What operations of every kind go through: asked for, performed unless on record, committed, and then delivered. */
export class TurnOperations {
  private failures: WeakMap<object, number> | undefined;

  /** @param advanced Called when an outcome has been committed. */
  constructor(
    private readonly run: Pick<RunControl, 'isOver' | 'whyOver' | 'fault'>,
    private readonly log: Pick<TurnLog, 'add'>,
    private readonly advanced: (() => void) | undefined,
  ) {}

  /** `perform` must see to an outcome. An error in it is the turn's. */
  request(
    place: Place,
    { name, kind, held }: OperationRequest,
    perform: (operation: Operation) => Promise<void> | void,
  ): Request {
    const request = place.scope.request(name, kind, held);
    const { operation, admitted } = request;
    const kept = operation.recorded?.outcome;
    admitted
      ?.then(async () => {
        this.throwIfOver();
        if (kept) this.record(place, operation, kept);
        else await perform(operation);
      })
      .catch((error: unknown) => {
        if (error instanceof EndedInside) place.scope.withdraw(operation, this.run.whyOver);
        else this.fault(error);
      });
    return request;
  }

  record(place: Place, operation: Operation, outcome: Outcome, change?: HeadChange): void {
    this.throwIfOver();
    place.scope.wake(operation);
    this.log.add(outcomeEntry(operation, outcome, change), () => this.settle(place, operation, outcome));
  }

  settle(place: Place, operation: Operation, outcome: Outcome): void {
    place.scope.settle(operation, outcome);
    this.advanced?.();
  }

  /** For what a timer or an event sets off, which has no caller to throw at. */
  guarded(work: () => void): () => void {
    return () => {
      try {
        if (!this.run.isOver) work();
      } catch (error) {
        this.fault(error);
      }
    };
  }

  throwIfOver(): void {
    if (this.run.isOver) throw this.run.whyOver;
  }

  noteFailure({ number }: Operation, error: Error): void {
    (this.failures ??= new WeakMap()).set(error, number);
  }

  /** The operation that gave the agent this error, or its cause. */
  culpritOf(error: unknown): number | undefined {
    for (let [next, depth] = [error, 0]; next instanceof Error && depth < MAX_CAUSES; next = next.cause, depth++) {
      const number = this.failures?.get(next);
      if (number !== undefined) return number;
    }
    return undefined;
  }

  private fault(error: unknown): void {
    if (!this.run.isOver) this.run.fault(error);
  }
}
