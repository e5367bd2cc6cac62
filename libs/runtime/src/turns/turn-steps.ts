import { createHash } from 'node:crypto';
import type { EntityManager } from 'typeorm';
import type { Divergence } from '@a2a/protocol';
import type { StepInfo, StepOptions } from '../agent/agent.js';
import { AgentMisuse } from '../agent/content.js';
import { checkName } from '../agent/options.js';
import { Journal, type Operation } from '../journal/journal.js';
import { describeDivergence, Scope } from '../journal/scope.js';
import { storedError } from '../journal/stored-error.js';
import { storedResult } from '../journal/stored-result.js';
import type { Outcome, StoredError } from '../log/note.js';
import { outcomeEntry, retryEntry, startEntry } from '../log/operation-entries.js';
import type { TurnRecord } from '../log/turn-record.js';
import type { Logger } from '../ports/logger.js';
import type { Transactions } from '../ports/transactions.js';
import type { Timers } from '../timing/clock.js';
import { backOff, untilStoreAnswers } from '../timing/retry.js';
import { type TraceHeaders, TraceSpan } from '../tracing.js';
import { contained, readable, uncontained } from './containment.js';
import { type Enclosure, Place } from './place.js';
import type { RunControl } from './run-control.js';
import { MAX_HELD_DELAY_MS, type StepPolicy, stepPolicy } from './step-policy.js';
import type { TurnLog } from './turn-log.js';
import { EndedInside, type TurnOperations } from './turn-operations.js';
import type { TurnOutput } from './turn-output.js';
import type { TurnWriter } from './turn-writer.js';

/** Bounded, because a transaction that always outlasts its time-out would otherwise be retried for ever. */
const MAX_TRANSACTION_TRIES = 5;
/** Code that is only slow to reach its next step gets more time with each parking, up to this many doublings. */
const MAX_PATIENCE_DOUBLINGS = 5;

export interface StepEvents {
  readonly strayed: (error: unknown, mayBeAnothers: boolean) => void;
  readonly diverged: (divergence: Divergence) => void;
  readonly delivering: (operation: Operation) => void;
  /** The code outside steps has nothing open but waits. */
  readonly onlyWaiting: () => void;
}

export interface StepParts {
  /** The task that idempotency keys are made from. */
  readonly keysOf: string;
  readonly run: Pick<RunControl, 'isOver' | 'whyOver'>;
  readonly operations: TurnOperations;
  readonly timers: Timers;
  readonly events: StepEvents;
  readonly output: TurnOutput;
  readonly turnLog: TurnLog;
  readonly writer: Pick<TurnWriter, 'committed'>;
  readonly transactions: Transactions;
  readonly leaseMs: number;
  readonly trace: () => TraceHeaders;
  readonly log: Logger;
}

interface OpenAttempt {
  /** Ends it now, because the run is over. */
  readonly cutOff: () => void;
  /** Fails it as soon as the steps inside it have failed too. */
  readonly expire: (error: Error) => void;
}

/** A failed attempt, and when the next is due. */
interface Setback {
  readonly failure: StoredError;
  readonly until: number;
}

/** The steps of one run: each is recorded after all that is inside it, and one that is on record never runs again. */
export class TurnSteps {
  readonly outside: Place;
  private readonly journal: Journal;
  private readonly turn: number;
  private readonly openPlaces = new Map<Place, OpenAttempt>();

  constructor(
    { effects, opening, runs }: TurnRecord,
    private readonly parts: StepParts,
  ) {
    const { events, leaseMs } = parts;
    this.journal = new Journal(effects.operations);
    this.turn = opening.number;
    const patienceMs = leaseMs * 2 ** Math.min(runs.parkings, MAX_PATIENCE_DOUBLINGS);
    this.outside = this.enter(undefined, patienceMs, events.diverged);
  }

  get open(): Iterable<Place> {
    return this.openPlaces.keys();
  }

  step(parent: Place, name: string, work: (step: StepInfo) => unknown, options?: StepOptions): Promise<unknown> {
    checkStep(name, work);
    const policy = stepPolicy(name, options);
    return this.parts.operations.request(parent, { name }, async (operation) => {
      const step = { parent, operation, isTransaction: false };
      const { wait: { failure, until = 0 } = {}, failedAttempts = 0 } = operation.recorded ?? {};
      let last: Outcome | Setback | undefined = failure && { failure, until };
      for (let attempt = failedAttempts + 1; !last || 'until' in last; attempt++) {
        if (last && !(await this.awaitNextAttempt(step, last))) last = { failure: last.failure };
        else {
          // A run that finds the step between two attempts has all that is inside it still ahead.
          if (attempt > failedAttempts + 1) await this.rewind(operation);
          last = await this.tryStep(step, work, attempt, policy);
        }
      }
      this.parts.operations.record(parent, operation, last);
    }).result;
  }

  transaction(parent: Place, name: string, work: (manager: EntityManager) => unknown): Promise<unknown> {
    checkStep(name, work);
    return this.parts.operations.request(parent, { name }, async (operation) => {
      const step = { parent, operation, isTransaction: true };
      for (let tries = 1; !(await this.tryTransaction(step, work, tries === MAX_TRANSACTION_TRIES)); tries++) {
        await backOff(tries);
        await this.rewind(operation);
      }
    }).result;
  }

  /** With no `reason`, the agent's code is left waiting for its open operations. */
  stop(reason?: Error): void {
    this.outside.scope.stop(reason);
    for (const [{ scope }, { cutOff }] of this.openPlaces) {
      scope.stop(reason);
      cutOff();
    }
  }

  private async tryStep(
    step: Enclosure,
    work: (step: StepInfo) => unknown,
    attempt: number,
    { timeoutMs, delayAfter }: StepPolicy,
  ): Promise<Outcome | Setback> {
    const { parent, operation } = step;
    const { timers, turnLog, log } = this.parts;
    await this.confirmStart(operation);
    try {
      const key = this.idempotencyKey(operation);
      return await this.attempt(step, (place) => work(new Attempt(key, attempt, place)), timeoutMs);
    } catch (error) {
      const failure = this.failure(error);
      const { now } = timers.clock;
      const retryInMs =
        parent.state === 'open' ? contained(parent, () => delayAfter?.(error, attempt, now)) : undefined;
      log.warn({ err: error, step: operation.name, attempt, retryInMs }, 'A step failed');
      if (retryInMs === undefined) return { failure };
      const until = timers.clock.after(retryInMs);
      turnLog.add(retryEntry(operation, failure, until));
      return { failure, until };
    }
  }

  /** False if the code around the step has thrown or ended the turn meanwhile, and so has no use for another attempt. */
  private async awaitNextAttempt({ parent, operation }: Enclosure, { until }: Setback): Promise<boolean> {
    const isWanted = (): boolean => parent.state === 'open';
    if (!isWanted()) return false;
    const isShort = until <= this.parts.timers.clock.after(MAX_HELD_DELAY_MS);
    parent.scope.wait(operation, { kind: 'retry', until, needsRun: () => isShort });
    await new Promise<void>((resolve) => {
      const end = (): void => {
        for (const stop of stops) stop();
        resolve();
      };
      const stops = [this.parts.timers.at(until, end), parent.whenShut(end)];
    });
    await parent.scope.readmit(operation);
    return isWanted();
  }

  /** Puts what the step's last try did ahead of the run again. */
  private async rewind({ number }: Operation): Promise<void> {
    const turn = await this.parts.turnLog.reread();
    this.journal.rewind(number, turn.effects.operations);
    this.parts.output.rewind(number, turn);
  }

  /** False if it should be tried again. */
  private async tryTransaction(
    step: Enclosure,
    work: (manager: EntityManager) => unknown,
    isLast: boolean,
  ): Promise<boolean> {
    const { run, transactions, turnLog, operations, log } = this.parts;
    const { parent, operation } = step;
    await this.confirmStart(step.operation);
    const transaction = await uncontained(() =>
      untilStoreAnswers(
        () => transactions.begin(),
        () => !run.isOver,
      ),
    );
    let failure: StoredError;
    try {
      const outcome = await this.attempt(step, () => work(transaction.manager));
      this.throwIfOver();
      await turnLog.addWith(transaction, outcomeEntry(operation, outcome), () =>
        operations.settle(parent, operation, outcome),
      );
      return true;
    } catch (error) {
      if (!isLast && transaction.isWorthRetrying(error)) return false;
      failure = this.failure(error);
      log.warn({ err: error, step: operation.name }, 'A step failed');
    } finally {
      await transaction.end();
    }
    operations.record(parent, operation, { failure });
    return true;
  }

  /** A fenced write just before the work, so a node that was frozen cannot begin a step that another has finished. */
  private async confirmStart(operation: Operation): Promise<void> {
    const { output, turnLog, writer, leaseMs } = this.parts;
    let askedAt: number;
    do {
      this.throwIfOver();
      askedAt = performance.now();
      output.showStarted();
      turnLog.add(startEntry(operation));
      await writer.committed();
    } while (performance.now() - askedAt > leaseMs / 2);
  }

  /** Runs the work in a scope of its own, and waits for the steps that it has begun there. */
  private async attempt(step: Enclosure, work: (place: Place) => unknown, timeoutMs?: number): Promise<Outcome> {
    const { run, timers, output, leaseMs } = this.parts;
    this.throwIfOver();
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

  private failure(error: unknown): StoredError {
    this.throwIfOver();
    if (error instanceof AgentMisuse || error instanceof EndedInside) throw error;
    return storedError(error);
  }

  private throwIfOver(): void {
    this.parts.operations.throwIfOver();
  }

  private idempotencyKey({ path }: Operation): string {
    const identity = JSON.stringify([this.parts.keysOf, this.turn, ...path]);
    return createHash('sha256').update(identity).digest('hex').slice(0, 32);
  }
}

type Result = { readonly value: unknown } | { readonly error: unknown };

/** A class, because an object with a getter of its own is slow to make. */
class Attempt implements StepInfo {
  readonly #place: Place;

  constructor(
    readonly idempotencyKey: string,
    readonly attempt: number,
    place: Place,
  ) {
    this.#place = place;
  }

  get signal(): AbortSignal {
    return this.#place.signal;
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

function checkStep(name: string, work: unknown): void {
  checkName(name, 'A step');
  if (typeof work !== 'function') throw new AgentMisuse(`Step "${name}" needs a function, such as () => work()`);
}

async function resultOf(work: () => unknown): Promise<Result> {
  try {
    return { value: await work() };
  } catch (error) {
    return { error: readable(error) };
  }
}
