import { createHash } from 'node:crypto';
import type { EntityManager } from 'typeorm';
import { type Divergence, MAX_ID_LENGTH, type StepEvent } from '@a2a/protocol';
import type { StepInfo } from '../agent/agent.js';
import { AgentMisuse } from '../agent/content.js';
import { Journal, type Operation } from '../journal/journal.js';
import { describeDivergence, Scope } from '../journal/scope.js';
import { storedError } from '../journal/stored-error.js';
import { storedResult } from '../journal/stored-result.js';
import { entry, type LogEntry, now } from '../log/log-entry.js';
import { type Outcome, TURN_SCOPE } from '../log/note.js';
import type { TurnRecord } from '../log/turn-record.js';
import type { Logger } from '../ports/logger.js';
import type { Transactions } from '../ports/transactions.js';
import { backOff, untilStoreAnswers } from '../timing/retry.js';
import { type TraceHeaders, TraceSpan } from '../tracing.js';
import { contained, readable, uncontained } from './containment.js';
import { type Enclosure, Place } from './place.js';
import type { RunControl } from './run-control.js';
import type { TurnLog } from './turn-log.js';
import type { TurnOutput } from './turn-output.js';
import type { TurnWriter } from './turn-writer.js';

/** Bounded, because a transaction that always outlasts its time-out would otherwise be retried for ever. */
const MAX_TRANSACTION_TRIES = 5;
/** Code that is only slow to reach its next step gets more time with each parking, up to this many doublings. */
const MAX_PATIENCE_DOUBLINGS = 5;

export interface StepEvents {
  readonly strayed: (error: unknown, mayBeAnothers: boolean) => void;
  readonly diverged: (divergence: Divergence) => void;
  /** An operation's outcome has been committed. */
  readonly advanced: (() => void) | undefined;
}

export interface StepParts {
  readonly taskId: string;
  readonly run: Pick<RunControl, 'isOver' | 'whyOver' | 'fault'>;
  readonly events: StepEvents;
  readonly output: TurnOutput;
  readonly turnLog: TurnLog;
  readonly writer: Pick<TurnWriter, 'committed'>;
  readonly transactions: Transactions;
  readonly leaseMs: number;
  readonly trace: () => TraceHeaders;
  readonly log: Logger;
}

/** The steps of one run: each is recorded after all that is inside it, and one that is on record never runs again. */
export class TurnSteps {
  readonly outside: Place;
  private readonly journal: Journal;
  private readonly turn: number;
  /** Each with what cuts its step off. */
  private readonly openPlaces = new Map<Place, () => void>();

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

  step(parent: Place, name: string, work: (step: StepInfo) => unknown): Promise<unknown> {
    return this.request(parent, name, work, async (operation) => {
      const step = { parent, operation, isTransaction: false };
      await this.confirmStart(operation);
      const outcome = await this.attempt(step, () => work({ idempotencyKey: this.idempotencyKey(operation) })).catch(
        (error: unknown) => this.failure(operation, error),
      );
      this.record(step, outcome);
    });
  }

  transaction(parent: Place, name: string, work: (manager: EntityManager) => unknown): Promise<unknown> {
    return this.request(parent, name, work, async (operation) => {
      const step = { parent, operation, isTransaction: true };
      for (let tries = 1; !(await this.tryTransaction(step, work, tries === MAX_TRANSACTION_TRIES)); tries++) {
        await backOff(tries);
        const turn = await this.parts.turnLog.reread();
        this.journal.rewind(operation.number, turn.effects.operations);
        this.parts.output.rewind(operation.number, turn);
      }
    });
  }

  /** With no `reason`, the agent's code is left waiting for its open operations. */
  stop(reason?: Error): void {
    this.outside.scope.stop(reason);
    for (const [{ scope }, cutOff] of this.openPlaces) {
      scope.stop(reason);
      cutOff();
    }
  }

  private request(
    parent: Place,
    name: string,
    work: unknown,
    perform: (operation: Operation) => Promise<void>,
  ): Promise<unknown> {
    checkName(name, 'A step');
    if (typeof work !== 'function') throw new AgentMisuse(`Step "${name}" needs a function, such as () => work()`);
    const { operation, result, admitted } = parent.scope.request(name);
    admitted
      ?.then(() => perform(operation))
      .catch((error: unknown) => {
        if (error instanceof EndedInside) parent.scope.withdraw(operation, this.parts.run.whyOver);
        else if (!this.parts.run.isOver) this.parts.run.fault(error);
      });
    return result;
  }

  /** False if it should be tried again. */
  private async tryTransaction(
    step: Enclosure,
    work: (manager: EntityManager) => unknown,
    isLast: boolean,
  ): Promise<boolean> {
    const { run, transactions, turnLog } = this.parts;
    await this.confirmStart(step.operation);
    const transaction = await uncontained(() =>
      untilStoreAnswers(
        () => transactions.begin(),
        () => !run.isOver,
      ),
    );
    let failure: Outcome;
    try {
      const outcome = await this.attempt(step, () => work(transaction.manager));
      this.throwIfOver();
      await turnLog.addWith(transaction, outcomeEntry(step.operation, outcome), () => this.settle(step, outcome));
      return true;
    } catch (error) {
      if (!isLast && transaction.isWorthRetrying(error)) return false;
      failure = this.failure(step.operation, error);
    } finally {
      await transaction.end();
    }
    this.record(step, failure);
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
      turnLog.add(entry({ step: eventOf(operation, 'started') }, { parkedOn: null }));
      await writer.committed();
    } while (performance.now() - askedAt > leaseMs / 2);
  }

  /** Runs the work in a scope of its own, and waits for the steps that it has begun there. */
  private async attempt(step: Enclosure, work: () => unknown): Promise<Outcome> {
    this.throwIfOver();
    const { name, number } = step.operation;
    const span = TraceSpan.start('a2a step', this.parts.trace(), { 'a2a.step': name });
    let end: (result: Result) => void;
    const ended = new Promise<Result>((resolve) => (end = resolve));
    let own: Result | undefined;
    const place = this.enter(step, this.parts.leaseMs, (divergence) => {
      if (place.state === 'open') place.state = 'dropped';
      end(own && 'error' in own ? own : { error: new StepDiverged(name, divergence) });
    });
    // A transaction must not outlive its run, whatever its code does.
    this.openPlaces.set(place, () => end({ error: this.parts.run.whyOver }));
    void span
      .around(() => contained(place, () => resultOf(work)))
      .then((result) => {
        own = result;
        if ('error' in result && place.state === 'open') place.state = 'dropped';
        place.scope.close(({ ignored }) => end('error' in result ? result : (ignored ?? result)));
      });
    const result = await ended;
    span.end('error' in result ? 'failed' : undefined);
    this.openPlaces.delete(place);
    if (place.state === 'ending') throw new EndedInside();
    if (place.state === 'open') place.state = 'returned';
    else this.parts.output.abandon(number);
    if ('error' in result) throw result.error;
    return { value: storedResult(name, result.value) };
  }

  private enter(step: Enclosure | undefined, patienceMs: number, diverged: (divergence: Divergence) => void): Place {
    const { output, events } = this.parts;
    const delivering = ({ number }: Operation): void => output.reach(number);
    const scope = new Scope(this.journal.open(step?.operation), patienceMs, { delivering, diverged });
    return new Place(scope, this.turn, events.strayed, step);
  }

  private failure({ name }: Operation, error: unknown): Outcome {
    this.throwIfOver();
    if (error instanceof AgentMisuse || error instanceof EndedInside) throw error;
    this.parts.log.warn({ err: error, step: name }, 'A step failed');
    return { failure: storedError(error) };
  }

  private record(step: Enclosure, outcome: Outcome): void {
    this.throwIfOver();
    this.parts.turnLog.add(outcomeEntry(step.operation, outcome), () => this.settle(step, outcome));
  }

  private settle({ parent, operation }: Enclosure, outcome: Outcome): void {
    parent.scope.settle(operation, outcome);
    this.parts.events.advanced?.();
  }

  private throwIfOver(): void {
    if (this.parts.run.isOver) throw this.parts.run.whyOver;
  }

  private idempotencyKey({ path }: Operation): string {
    const identity = JSON.stringify([this.parts.taskId, this.turn, ...path]);
    return createHash('sha256').update(identity).digest('hex').slice(0, 32);
  }
}

type Result = { readonly value: unknown } | { readonly error: unknown };

/** A step that ends the turn is not recorded: a re-run would skip it, and go on past the ending. */
class EndedInside extends Error {}

class StepDiverged extends Error {
  override readonly name = 'StepDiverged';

  constructor(step: string, divergence: Divergence) {
    super(
      `Step "${step}" was run again and did not repeat its inner steps. ${describeDivergence(divergence)}. It was stopped, so that no work is done twice. Put whatever chooses the inner steps, such as a model's answer, in a step of its own, and begin a step that several steps share outside them`,
    );
  }
}

export function checkName(name: unknown, what: string): void {
  if (typeof name === 'string' && name !== '' && name.length <= MAX_ID_LENGTH) return;
  throw new AgentMisuse(`${what}'s name must be a string of 1 to ${MAX_ID_LENGTH} characters`);
}

async function resultOf(work: () => unknown): Promise<Result> {
  try {
    return { value: await work() };
  } catch (error) {
    return { error: readable(error) };
  }
}

function eventOf({ name, number, scope, occurrence }: Operation, phase: StepEvent['phase']): StepEvent {
  const event: StepEvent = { name, phase, at: now(), op: number };
  if (scope !== TURN_SCOPE) event.scope = scope;
  if (occurrence > 1) event.occurrence = occurrence;
  return event;
}

function outcomeEntry(operation: Operation, outcome: Outcome): LogEntry {
  const step = eventOf(operation, outcome.failure ? 'failed' : 'finished');
  return entry({ step }, { survived: 'operation' }, { outcome });
}
