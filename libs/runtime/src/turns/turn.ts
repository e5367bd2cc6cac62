import { randomUUID } from 'node:crypto';
import { type LogEvent, type Task, TaskProjection } from '@a2a/protocol';
import { type AbortCause, TurnAborted } from '../agent/agent.js';
import { TaskTooLarge } from '../agent/content.js';
import type { HostedAgent } from '../agent/hosted-agent.js';
import type { Replicator } from '../live/replicator.js';
import type { GroupCommit } from '../log/group-commit.js';
import { failureEntry, type LogEntry, releaseEntry } from '../log/log-entry.js';
import type { Logger } from '../ports/logger.js';
import { StoreUnavailable, type TaskStore } from '../ports/task-store.js';
import { untilStoreAnswers } from '../timing/retry.js';
import { TraceSpan } from '../tracing.js';
import { containListeners } from './contain-listeners.js';
import { turnContext, turnLogger } from './turn-context.js';
import { TurnOutput } from './turn-output.js';
import type { TurnPlan } from './turn-plan.js';
import { type StepRun, type StepServices, TurnSteps } from './turn-steps.js';
import { TurnWriter } from './turn-writer.js';

export interface TurnServices extends StepServices {
  readonly nodeId: string;
  readonly turnTimeoutMs?: number | undefined;
  readonly maxTaskBytes: number;
  readonly store: TaskStore;
  readonly commits: GroupCommit;
  readonly replicator: Replicator;
  readonly log: Logger;
}

/** One run of a turn on this node. Whatever ends it first decides the outcome; all that comes later is discarded. */
export class Turn implements StepRun {
  readonly log: Logger;
  readonly span: TraceSpan;
  readonly writer: TurnWriter;
  readonly output: TurnOutput;
  readonly steps: TurnSteps;
  isOver = false;
  private readonly aborter = new AbortController();
  private containedSignal: AbortSignal | undefined;
  private abortCause: AbortCause | undefined;
  private markOver: () => void = () => undefined;
  readonly over = new Promise<void>((resolve) => (this.markOver = resolve));
  private markDraining: () => void = () => undefined;
  readonly draining = new Promise<void>((resolve) => (this.markDraining = resolve));
  private fencing: Promise<void> | undefined;
  private lostWrite: { error: unknown } | undefined;
  private wasCanceled = false;

  constructor(
    readonly plan: TurnPlan,
    readonly agent: HostedAgent,
    hidden: boolean,
    private readonly services: TurnServices,
  ) {
    const attributes = {
      'a2a.task.id': plan.ids.taskId,
      'a2a.turn': plan.number,
      'a2a.attempt': plan.attempt,
      'a2a.node': services.nodeId,
    };
    this.span = TraceSpan.start('a2a turn', plan.input.trace, attributes);
    this.log = turnLogger(services.log, plan, this.span.traceId);
    const { nodeId: lease, maxTaskBytes } = services;
    const start = { taskId: plan.ids.taskId, version: plan.version, bytes: plan.bytes, lease, maxTaskBytes };
    this.writer = new TurnWriter(start, services.commits, {
      fenced: () => {
        this.close();
        this.fencing = this.learnWhyFenced();
      },
      failed: (error) => {
        this.lostWrite = { error };
        this.abort('fault');
      },
    });

    this.output = new TurnOutput(plan, this.writer, agent.resumable, hidden);
    this.steps = new TurnSteps(this, services);
  }

  /** Made on first use, because a signal is slow to make. */
  get signal(): AbortSignal {
    return (this.containedSignal ??= containListeners(this.aborter.signal, (error) =>
      this.log.error({ err: error }, "A listener on the turn's signal threw"),
    ));
  }

  /** Resolves once the outcome is committed, whether or not the agent has returned. */
  async run(): Promise<{ canceled: boolean }> {
    const watch = this.services.replicator.watch(this.plan.ids.taskId, this.observe.bind(this));
    watch.feed.startAt(this.plan.version);
    this.writer.observe(watch.feed.version ?? 0);
    const deadline = this.startDeadline();
    void this.span.around(() => this.execute());
    await this.over;
    clearTimeout(deadline);
    await this.writer.committed();
    // A write given up in an outage is the node's loss, not the agent's fault, and is left to a takeover.
    if (this.lostWrite && !(this.lostWrite.error instanceof StoreUnavailable)) {
      this.writer.push(this.faultEntry(this.lostWrite.error));
      await this.writer.committed();
    }
    watch.close();
    if (!this.abortCause) await this.fencing;
    this.span.end(this.abortCause);
    return { canceled: this.wasCanceled };
  }

  /** Gives the turn to another node once its open steps have settled, if it can move. */
  handOver(): void {
    this.markDraining();
    if (this.agent.resumable) this.steps.whenSettled(this.evict.bind(this));
  }

  /** Stops the run now, because the node is going. */
  evict(): void {
    if (this.agent.resumable) this.abort('handover', releaseEntry('handover', this.services.nodeId));
    else
      this.abort('shutdown', failureEntry(this.plan.ids, 'The node that ran this task shut down before it finished.'));
  }

  end(ending: LogEntry): Promise<void> {
    this.steps.checkNoneUncommitted();
    this.close(ending);
    return this.writer.committed().then(() => undefined);
  }

  fault(error: unknown): void {
    if (!this.isOver) this.abort('fault', this.faultEntry(error));
    else if (!this.abortCause && !this.fencing) this.log.warn({ err: error }, 'The agent threw after its turn ended');
  }

  throwIfOver(): void {
    this.signal.throwIfAborted();
    if (this.isOver) throw this.fencing ? new TurnAborted('moved') : new Error('The turn has ended');
  }

  private async execute(): Promise<void> {
    try {
      this.output.begin();
      const references = this.plan.message.referenceTaskIds;
      const referencedTasks = references ? await this.readTasks(references) : [];
      if (this.isOver) return;
      await this.agent.executor.execute(turnContext(this, referencedTasks));
      await this.endUnlessOver();
    } catch (error) {
      this.fault(error);
    }
  }

  private async endUnlessOver(): Promise<void> {
    if (!this.isOver) await this.end(this.output.ending('TASK_STATE_COMPLETED'));
  }

  private async readTasks(taskIds: readonly string[]): Promise<Task[]> {
    const { store } = this.services;
    const read = async (): Promise<Map<string, LogEvent[]>> => store.readLogs(await store.findHeads(taskIds), true);
    const logs = await untilStoreAnswers(read, () => !this.isOver);
    return taskIds.flatMap((id) => {
      const log = logs.get(id);
      return log ? TaskProjection.of(log).view({ historyLength: Infinity }) : [];
    });
  }

  private startDeadline(): NodeJS.Timeout | undefined {
    const limit = this.services.turnTimeoutMs;
    if (limit === undefined) return undefined;
    const expire = (): void => {
      this.abort(
        'deadline',
        failureEntry(this.plan.ids, `The turn did not finish within its deadline of ${limit} ms.`),
      );
    };
    return setTimeout(expire, Math.max(0, this.plan.firstRunAt + limit - Date.now()));
  }

  private observe(events: readonly LogEvent[]): void {
    const last = events.at(-1);
    if (last?.kind === 'statusUpdate' && last.value.statusUpdate?.status.state === 'TASK_STATE_CANCELED') this.cancel();
    this.writer.observe(last?.number ?? 0);
  }

  private async learnWhyFenced(): Promise<void> {
    if (this.abortCause) return;
    // If this read fails, a clean-up that is owed stays under this node's lease and is claimed again.
    const [head] = await this.services.store.findHeads([this.plan.ids.taskId]).catch(() => []);
    if (head?.state === 'TASK_STATE_CANCELED') this.cancel();
    else this.signalAbort('moved');
  }

  private cancel(): void {
    this.wasCanceled = true;
    this.close();
    this.signalAbort('canceled');
  }

  private abort(why: AbortCause, ending?: LogEntry): void {
    if (this.isOver) return;
    this.close(ending);
    this.signalAbort(why);
  }

  private signalAbort(why: AbortCause): void {
    this.abortCause ??= why;
    this.aborter.abort(new TurnAborted(why));
  }

  private close(ending?: LogEntry): void {
    if (this.isOver) return;
    if (ending) this.writer.push(ending);
    this.isOver = true;
    this.markOver();
  }

  private faultEntry(error: unknown): LogEntry {
    const errorId = randomUUID();
    this.log.error({ err: error, errorId }, 'The turn failed');
    const cause = error instanceof TaskTooLarge ? error.message : 'The agent failed.';
    return failureEntry(this.plan.ids, `${cause} Error id: ${errorId}`);
  }
}
