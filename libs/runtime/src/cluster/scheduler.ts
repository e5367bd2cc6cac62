import { unavailable } from '@a2a/protocol';
import type { AgentDirectory } from '../agent/agent-directory.js';
import type { HostedAgent } from '../agent/hosted-agent.js';
import { JOURNAL_FORMAT } from '../log/note.js';
import type { Claim, Claimant } from '../ports/duty-store.js';
import { StoreUnavailable } from '../ports/task-store.js';
import type { RuntimeSettings } from '../settings.js';
import { Repeater } from '../timing/repeater.js';
import type { TurnStart } from '../turns/turn-host.js';
import { renewalMs } from './lease.js';
import { Takeover, type TakeoverServices } from './takeover.js';
import { type Trial, Trials } from './trials.js';

const CLAIM_BATCH = 100;
/** What the logs of one claim may hold together. They are loaded before the next claim. */
const CLAIM_BYTES = 16 * 1024 * 1024;
const TRIAL_MARGIN_RENEWALS = 3;

export interface SchedulerServices extends TakeoverServices {
  readonly agents: Pick<AgentDirectory, 'served' | 'byKey'>;
  readonly settings: Pick<RuntimeSettings, 'nodeId' | 'leaseMs' | 'maxAttempts' | 'maxQueuedTurns'>;
}

/** Decides which turns run here: new ones while there is room, queued ones, those that are due, and those of lost nodes. */
export class Scheduler {
  private readonly sweeper: Repeater;
  private readonly takeover: Takeover;
  private readonly trials: Trials;
  private readonly claimant: Claimant;
  private readonly sweepMs: number;
  /** Between sweeps, a wake-up looks only at the queue. */
  private nextSweepAt = 0;
  /** While turns are known to wait, new ones queue behind them. */
  private hasBacklog = false;
  private beingQueued = 0;

  constructor(private readonly services: SchedulerServices) {
    const { settings, agents, duties, host, log } = services;
    const { nodeId, leaseMs } = settings;
    this.sweepMs = Math.min(leaseMs / 10, 500);
    this.claimant = {
      lease: nodeId,
      agentKeys: agents.served.map(({ key }) => key),
      journalFormat: JOURNAL_FORMAT,
      maxBytes: CLAIM_BYTES,
    };
    this.sweeper = new Repeater(this.claim.bind(this), () => this.nextSweepAt - performance.now() + 1, log);
    this.takeover = new Takeover(services);
    const acquit = (taskId: string): void => void this.guarded(taskId, duties.acquit(taskId, nodeId));
    this.trials = new Trials(TRIAL_MARGIN_RENEWALS * renewalMs(leaseMs), acquit, this.wake.bind(this));
    host.onRoom = (): void => {
      if (this.hasBacklog) this.sweeper.wake();
    };
  }

  startsAtOnce(agent: HostedAgent): boolean {
    return agent.isServedHere && this.services.host.room > 0 && !this.hasBacklog;
  }

  start(): void {
    this.sweeper.start();
  }

  wake(): void {
    this.nextSweepAt = 0;
    this.sweeper.wake();
  }

  stop(): Promise<void> {
    return this.sweeper.stop();
  }

  /** Records a new turn, and starts it here or leaves it in PostgreSQL for any node with room. False if its terms failed. */
  admit(turn: TurnStart): Promise<boolean> {
    if (this.services.host.isDraining) throw unavailable('This node is shutting down');
    return this.startsAtOnce(turn.run.agent) ? this.services.host.start(turn) : this.enqueue(turn);
  }

  private async enqueue({ taskId, task, draft, run }: TurnStart): Promise<boolean> {
    const { duties, commits, host, settings } = this.services;
    const { maxQueuedTurns } = settings;
    const ahead = this.beingQueued++;
    try {
      if (ahead + (await duties.countQueued(maxQueuedTurns)) >= maxQueuedTurns) {
        throw unavailable(`The queue is full (A2A_MAX_QUEUED_TURNS is ${maxQueuedTurns})`);
      }
      const appended = await commits.append(taskId, draft);
      if (appended) task.applyWritten(appended, draft.entries);
      if (run.agent.isServedHere) {
        this.hasBacklog = true;
        if (host.room > 0) this.sweeper.wake();
      }
      return appended !== undefined;
    } finally {
      this.beingQueued--;
    }
  }

  private async claim(): Promise<void> {
    if (performance.now() >= this.nextSweepAt) {
      this.nextSweepAt = performance.now() + this.sweepMs;
      await this.claimOrphans();
      await this.claimDue();
      await this.claimSuspect();
    }
    await this.claimReady();
  }

  private async claimOrphans(): Promise<void> {
    const { duties, host, settings } = this.services;
    const orphans = await duties.releaseOrphans(this.claimant, settings.maxAttempts);
    await Promise.all(orphans.map((orphan) => this.guarded(orphan.taskId, this.takeover.giveUp(orphan))));
    await this.take(await duties.claimDropped(this.claimant, CLAIM_BATCH, host.busyTaskIds));
  }

  /** Whatever the room, because a lost turn that cannot run again must fail now. The others are queued. */
  private async claimDue(): Promise<void> {
    const claims = await this.services.duties.claimDue(this.claimant, CLAIM_BATCH);
    await this.take(claims);
    if (claims[0]?.hasMore) this.wake();
  }

  private async claimSuspect(): Promise<void> {
    const { duties, host } = this.services;
    const suspect = this.trials.mayBegin && host.room > 0 ? await duties.claimSuspect(this.claimant) : undefined;
    if (suspect) await this.take([suspect], this.trials.begin(suspect));
  }

  private async claimReady(): Promise<void> {
    const { duties, host } = this.services;
    const room = Math.min(host.room, CLAIM_BATCH);
    if (room <= 0) return;
    const claims = await duties.claimReady(this.claimant, room);
    this.hasBacklog = claims[0]?.hasMore ?? false;
    await this.take(claims);
    if (this.hasBacklog && host.room > 0) this.sweeper.wake();
  }

  private async take(claims: readonly Claim[], trial?: Trial): Promise<void> {
    const { agents, host } = this.services;
    await Promise.all(
      claims.map(async (claim) => {
        const agent = agents.byKey(claim.agentKey);
        if (!agent?.isServedHere || host.isBusyWith(claim.taskId)) return trial?.end();
        const { takeover } = this;
        return this.guarded(
          claim.taskId,
          claim.duty === 'turn' ? takeover.turn(claim, agent, trial) : takeover.cleanup(claim, agent),
        );
      }),
    );
  }

  /** One task's trouble must not hold up the others. Its duty stays under this lease, and is claimed again. */
  private guarded(taskId: string, work: Promise<void>): Promise<void> {
    return work.catch((error: unknown) => {
      if (!(error instanceof StoreUnavailable)) this.services.log.error({ err: error, taskId }, 'A takeover failed');
    });
  }
}
