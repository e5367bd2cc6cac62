import { unavailable } from '@a2a/protocol';
import type { HostedAgent } from '../agent/hosted-agent.js';
import type { Appended } from '../log/group-commit.js';
import { Repeater } from '../timing/repeater.js';
import type { TurnStart } from '../turns/turn-host.js';
import { takeOver, type TakeoverServices } from './takeover.js';

/** Also the most lost turns that one claim takes. */
export const CLAIM_BATCH = 100;

export interface SchedulerServices extends TakeoverServices {
  readonly agents: ReadonlyMap<string, HostedAgent>;
  readonly maxQueuedTurns: number;
}

/** Decides which turns run here: new ones while there is room, queued ones, and those of lost nodes. */
export class Scheduler {
  private readonly claimer: Repeater;
  /** While turns are known to wait, new ones queue behind them. */
  private hasBacklog = false;
  private beingQueued = 0;

  constructor(private readonly services: SchedulerServices) {
    this.claimer = new Repeater(
      () => this.claim(),
      () => Math.min(services.leaseMs / 10, 500),
      services.log,
    );
    services.host.onRoom = (): void => {
      if (this.hasBacklog) this.claimer.wake();
    };
  }

  get startsAtOnce(): boolean {
    return this.services.host.room > 0 && !this.hasBacklog;
  }

  start(): void {
    this.claimer.start();
  }

  wake(): void {
    this.claimer.wake();
  }

  stop(): Promise<void> {
    return this.claimer.stop();
  }

  /** Records a new turn, and starts it here or leaves it in PostgreSQL for any node with room. */
  admit(turn: TurnStart): Promise<Appended> {
    if (this.services.host.isDraining) throw unavailable('This node is shutting down');
    return this.startsAtOnce ? this.services.host.start(turn) : this.enqueue(turn);
  }

  private async enqueue({ taskId, draft }: TurnStart): Promise<Appended> {
    const { duties, commits, maxQueuedTurns } = this.services;
    const ahead = this.beingQueued++;
    try {
      if (ahead + (await duties.countQueued(maxQueuedTurns)) >= maxQueuedTurns) {
        throw unavailable(`The queue is full (A2A_MAX_QUEUED_TURNS is ${maxQueuedTurns})`);
      }
      const appended = await commits.append(taskId, draft);
      this.hasBacklog = true;
      if (this.services.host.room > 0) this.claimer.wake();
      return appended;
    } finally {
      this.beingQueued--;
    }
  }

  private async claim(): Promise<void> {
    const { duties, host, agents, nodeId } = this.services;
    const room = Math.min(host.room, CLAIM_BATCH);
    const claims = await duties.claim({ lease: nodeId, tenants: [...agents.keys()], room, held: host.heldTaskIds });
    const fromQueue = claims.filter(({ queued }) => queued).length;
    if (room > 0) this.hasBacklog = fromQueue === room;
    const takeovers = await Promise.allSettled(
      claims.map(async (claim) => {
        const agent = agents.get(claim.tenant);
        if (agent && !host.holds(claim.taskId)) await takeOver(claim, agent, this.services);
      }),
    );
    for (const takeover of takeovers) if (takeover.status === 'rejected') throw takeover.reason;
    if (claims.length >= CLAIM_BATCH || (this.hasBacklog && host.room > 0)) this.claimer.wake();
  }
}
