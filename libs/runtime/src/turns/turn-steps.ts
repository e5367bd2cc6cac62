import type { AsyncLocalStorage } from 'node:async_hooks';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { setImmediate as endOfTick } from 'node:timers/promises';
import type { EntityManager } from 'typeorm';
import { MAX_ID_LENGTH } from '@a2a/protocol';
import type { StepInfo } from '../agent/agent.js';
import { AgentMisuse } from '../agent/content.js';
import { entry, type LogEntry, now, type StepOutcome } from '../log/log-entry.js';
import type { Logger } from '../ports/logger.js';
import type { Transactions } from '../ports/transactions.js';
import { backOff, untilStoreAnswers } from '../timing/retry.js';
import { TraceSpan } from '../tracing.js';
import { EmitScope } from './emit-scope.js';
import { failureOf, replay, successOf } from './step-outcome.js';
import type { TurnOutput } from './turn-output.js';
import type { TurnPlan } from './turn-plan.js';
import type { TurnWriter } from './turn-writer.js';

/** A transaction that idles past its time-out loses its connection every time. */
const MAX_TRANSACTION_TRIES = 5;

export interface StepRun {
  readonly plan: TurnPlan;
  readonly writer: TurnWriter;
  readonly output: TurnOutput;
  readonly signal: AbortSignal;
  readonly log: Logger;
  readonly span: TraceSpan;
  readonly isOver: boolean;
  throwIfOver(): void;
}

export interface StepServices {
  readonly scopes: AsyncLocalStorage<EmitScope>;
  readonly transactions: Transactions;
  readonly leaseMs: number;
}

/** The steps of one run: each is recorded after its emits, and one that is on record never runs again. */
export class TurnSteps {
  private readonly outside: EmitScope;
  private readonly names = new Set<string>();
  private readonly uncommitted = new Set<string>();
  private openCount = 0;
  private onSettled: (() => void) | undefined;

  constructor(
    private readonly run: StepRun,
    private readonly services: StepServices,
  ) {
    this.outside = new EmitScope(this, run.plan.number);
  }

  get currentScope(): EmitScope {
    const scope = this.services.scopes.getStore();
    return scope?.run === this ? scope : this.outside;
  }

  step(name: string, work: (step: StepInfo) => unknown): Promise<unknown> {
    return this.once(name, async () => {
      const outcome = await this.inScope(name, false, () => work({ idempotencyKey: this.idempotencyKey(name) })).then(
        undefined,
        (error: unknown) => this.failure(name, error),
      );
      return this.record(name, outcome);
    });
  }

  transaction(name: string, work: (manager: EntityManager) => unknown): Promise<unknown> {
    this.uncommitted.add(name);
    return this.transact(name, work).finally(() => this.uncommitted.delete(name));
  }

  private transact(name: string, work: (manager: EntityManager) => unknown): Promise<unknown> {
    return this.once(name, async () => {
      for (let tries = 1; ; tries++) {
        const transaction = await untilStoreAnswers(
          () => this.services.transactions.begin(),
          () => !this.run.isOver,
        );
        let failure: StepOutcome | undefined;
        try {
          this.run.throwIfOver();
          const outcome = await this.inScope(name, true, () => work(transaction.manager));
          this.run.throwIfOver();
          await this.run.writer.commitWith(transaction, recordOf(name, outcome));
          return outcome;
        } catch (error) {
          if (tries === MAX_TRANSACTION_TRIES || !transaction.isWorthRetrying(error))
            failure = this.failure(name, error);
        } finally {
          await transaction.end();
        }
        if (failure) return this.record(name, failure);
        await backOff(tries);
      }
    });
  }

  /** Lets no new step begin, and calls back once the open ones are on record. */
  whenSettled(callback: () => void): void {
    this.onSettled = callback;
    if (this.openCount === 0) callback();
  }

  /** The turn's end would roll such a transaction back, while the task said that all went well. */
  checkNoneUncommitted(): void {
    const [name] = this.uncommitted;
    if (name)
      throw new AgentMisuse(
        `The turn ended before the transaction "${name}" had committed: await it, then end the turn`,
      );
  }

  private async once(name: string, perform: () => Promise<StepOutcome>): Promise<unknown> {
    // Yielding keeps an agent that retries in a loop from starving the node.
    if (this.run.isOver) await endOfTick();
    this.run.throwIfOver();
    this.claimName(name);
    const recorded = this.run.plan.outcomes.get(name);
    if (recorded) return replay(recorded);
    if (this.onSettled && !this.currentScope.step) await once(this.run.signal, 'abort');
    this.openCount++;
    try {
      await this.confirmStart(name);
      const outcome = await perform();
      this.run.throwIfOver();
      return replay(outcome);
    } finally {
      if (--this.openCount === 0) this.onSettled?.();
    }
  }

  private claimName(name: unknown): void {
    if (typeof name !== 'string' || name === '' || name.length > MAX_ID_LENGTH) {
      throw new AgentMisuse(`A step's name must be a string of 1 to ${MAX_ID_LENGTH} characters`);
    }
    if (this.names.has(name)) {
      throw new AgentMisuse(`The step name "${name}" is used twice in one turn: in a loop, put the index in the name`);
    }
    this.names.add(name);
  }

  /** A fenced write just before the work, so a node that was frozen cannot begin a step that another has finished. */
  private async confirmStart(name: string): Promise<void> {
    let askedAt: number;
    do {
      this.run.throwIfOver();
      askedAt = performance.now();
      this.run.output.showStarted();
      this.run.writer.push(entry({ step: { name, phase: 'started', at: now() } }));
      await this.run.writer.committed();
      this.run.throwIfOver();
    } while (performance.now() - askedAt > this.services.leaseMs / 2);
  }

  private async inScope(name: string, isTransaction: boolean, work: () => unknown): Promise<StepOutcome> {
    const scope = new EmitScope(this, this.run.plan.number, { name, isTransaction });
    this.run.output.openSteps.add(scope);
    const span = TraceSpan.start('a2a step', this.run.span.headers, { 'a2a.step': name });
    let outcome: StepOutcome | undefined;
    try {
      return (outcome = successOf(await span.around(() => this.services.scopes.run(scope, work))));
    } finally {
      span.end(outcome ? undefined : 'failed');
      scope.isOpen = false;
      this.run.output.openSteps.delete(scope);
    }
  }

  private failure(name: string, error: unknown): StepOutcome {
    this.run.throwIfOver();
    if (error instanceof AgentMisuse) throw error;
    this.run.log.warn({ err: error, step: name }, 'A step failed');
    return failureOf(error);
  }

  private async record(name: string, outcome: StepOutcome): Promise<StepOutcome> {
    this.run.throwIfOver();
    this.run.writer.push(recordOf(name, outcome));
    await this.run.writer.committed();
    return outcome;
  }

  private idempotencyKey(name: string): string {
    const { ids, number } = this.run.plan;
    return createHash('sha256')
      .update(JSON.stringify([ids.taskId, number, name]))
      .digest('hex')
      .slice(0, 32);
  }
}

function recordOf(name: string, outcome: StepOutcome): LogEntry {
  return entry({ step: { name, phase: outcome.failure ? 'failed' : 'finished', at: now() } }, undefined, { outcome });
}
