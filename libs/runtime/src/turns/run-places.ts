import type { Divergence } from '@a2a/protocol';
import type { Journal, Operation } from '../journal/journal.js';
import { describeDivergence, Scope } from '../journal/scope.js';
import { storedResult } from '../journal/stored-result.js';
import type { Outcome } from '../log/note.js';
import type { Timers } from '../timing/clock.js';
import { type TraceHeaders, TraceSpan } from '../tracing.js';
import { contained, readable } from './containment.js';
import { type Enclosure, Place } from './place.js';
import type { RunControl } from './run-control.js';
import { EndedInside, type TurnOperations } from './turn-operations.js';
import type { TurnOutput } from './turn-output.js';

/** Code that is only slow to reach its next step gets more time with each parking, up to this many doublings. */
const MAX_PATIENCE_DOUBLINGS = 5;

export interface PlaceEvents {
  readonly strayed: (error: unknown, mayBeAnothers: boolean) => void;
  readonly diverged: (divergence: Divergence) => void;
  readonly delivering: (operation: Operation) => void;
  /** The code outside steps has nothing open but waits. */
  readonly onlyWaiting: () => void;
}

export interface PlaceParts {
  readonly run: Pick<RunControl, 'whyOver'>;
  readonly operations: TurnOperations;
  readonly timers: Timers;
  readonly events: PlaceEvents;
  readonly output: TurnOutput;
  readonly leaseMs: number;
  readonly trace: () => TraceHeaders;
}

interface OpenAttempt {
  /** Ends it now, because the run is over. */
  readonly cutOff: () => void;
  /** Fails it as soon as the steps inside it have failed too. */
  readonly expire: (error: Error) => void;
}

type Result = { readonly value: unknown } | { readonly error: unknown };

/** Where a run's code may be: outside all steps, and in each attempt of a step that is open. */
export class RunPlaces {
  readonly outside: Place;
  private readonly openPlaces = new Map<Place, OpenAttempt>();

  constructor(
    private readonly journal: Journal,
    private readonly turn: number,
    parkings: number,
    private readonly parts: PlaceParts,
  ) {
    const patienceMs = parts.leaseMs * 2 ** Math.min(parkings, MAX_PATIENCE_DOUBLINGS);
    this.outside = this.enter(undefined, patienceMs, parts.events.diverged);
  }

  get open(): Iterable<Place> {
    return this.openPlaces.keys();
  }

  /** With no `reason`, the agent's code is left waiting for its open operations. */
  stop(reason?: Error): void {
    this.outside.scope.stop(reason);
    for (const [{ scope }, { cutOff }] of this.openPlaces) {
      scope.stop(reason);
      cutOff();
    }
  }

  /** Runs the work in a scope of its own, and waits for the steps that it has begun there. */
  async attempt(step: Enclosure, work: (place: Place) => unknown, timeoutMs?: number): Promise<Outcome> {
    const { run, timers, output, leaseMs } = this.parts;
    this.parts.operations.throwIfOver();
    if (step.parent.abortReason) throw step.parent.abortReason;
    const { name, number } = step.operation;
    const span = TraceSpan.start('a2a step', this.parts.trace(), { 'a2a.step': name });
    let end: (result: Result) => void;
    const ended = new Promise<Result>((resolve) => (end = resolve));
    let own: Result | undefined;
    const place = this.enter(step, leaseMs, (divergence) => {
      place.shut('dropped');
      end(own && 'error' in own ? own : { error: new StepDiverged(name, divergence) });
    });
    const close = (result: Result): void => {
      own = result;
      if ('error' in result) place.shut('dropped');
      place.scope.close(({ ignored }) => end('error' in result ? result : (ignored ?? result)));
    };
    const expire = (error: Error): void => {
      close({ error });
      place.abort(error);
      for (const [inner, attempt] of this.openPlaces) if (inner.step?.parent === place) attempt.expire(error);
    };
    // A transaction must not outlive its run, whatever its code does.
    const cutOff = (): void => {
      end({ error: run.whyOver });
      place.abort(run.whyOver);
    };
    this.openPlaces.set(place, { cutOff, expire });
    const stopTimer =
      timeoutMs === undefined
        ? undefined
        : timers.at(timers.clock.after(timeoutMs), () => expire(new StepTimedOut(name, timeoutMs)));
    void span
      .around(() => contained(place, () => resultOf(() => work(place))))
      .then((result) => place.abortReason ?? close(result));
    const result = await ended;
    stopTimer?.();
    span.end('error' in result ? 'failed' : undefined);
    this.openPlaces.delete(place);
    if (place.state === 'ending') throw new EndedInside();
    if (place.state === 'open') place.shut('returned');
    else output.abandon(number);
    if ('error' in result) throw result.error;
    return { value: storedResult(`The result of step "${name}"`, result.value) };
  }

  private enter(step: Enclosure | undefined, patienceMs: number, diverged: (divergence: Divergence) => void): Place {
    const { output, events, operations } = this.parts;
    const delivering = (operation: Operation, error: Error | undefined): void => {
      output.reach(operation.number);
      if (error) operations.noteFailure(operation, error);
      events.delivering(operation);
    };
    const onlyWaiting = step ? undefined : events.onlyWaiting;
    const scope = new Scope(this.journal.open(step?.operation), patienceMs, { delivering, diverged, onlyWaiting });
    return new Place(scope, this.turn, events.strayed, step);
  }
}

class StepTimedOut extends Error {
  // The name that fetch and AbortSignal.timeout give to one.
  override readonly name = 'TimeoutError';

  constructor(step: string, timeoutMs: number) {
    super(`Step "${step}" timed out after ${timeoutMs} ms`);
  }
}

class StepDiverged extends Error {
  override readonly name = 'StepDiverged';

  constructor(step: string, divergence: Divergence) {
    super(
      `Step "${step}" was run again and did not repeat its inner steps. ${describeDivergence(divergence)}. It was stopped, so that no work is done twice. Put whatever chooses the inner steps, such as a model's answer, in a step of its own, and begin a step that several steps share outside them`,
    );
  }
}

async function resultOf(work: () => unknown): Promise<Result> {
  try {
    return { value: await work() };
  } catch (error) {
    return { error: readable(error) };
  }
}
