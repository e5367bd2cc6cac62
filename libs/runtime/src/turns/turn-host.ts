import type { HostedAgent } from '../agent/hosted-agent.js';
import type { Appended } from '../log/group-commit.js';
import { type Note, runEntry } from '../log/log-entry.js';
import type { Draft } from '../log/sealed-write.js';
import type { DutyStore } from '../ports/duty-store.js';
import { atMost } from '../timing/deadline.js';
import { cleanUpAfterCancel } from './cancel-cleanup.js';
import { type NotedEvent, TurnPlan } from './turn-plan.js';
import { Turn, type TurnServices } from './turn.js';

const LAST_COMMITS_MS = 5000;

/** A write that leaves a turn due, and the log before it. */
export interface TurnStart {
  readonly taskId: string;
  readonly agent: HostedAgent;
  readonly log: readonly NotedEvent[];
  readonly draft: Draft;
  readonly attempt: number;
  /** The task may stay hidden until the agent emits. */
  readonly hidden: boolean;
}

export interface HostServices extends TurnServices {
  readonly duties: DutyStore;
  readonly maxTurns: number;
}

/** The turns and clean-ups that this node is running. */
export class TurnHost {
  isDraining = false;
  onRoom: () => void = () => undefined;
  private readonly turns = new Set<Turn>();
  /** How many pieces of work each task has here: a turn that is ending can overlap the next. */
  private readonly held = new Map<string, number>();
  private slotsTaken = 0;
  private isEvicting = false;
  private onIdle: () => void = () => undefined;

  constructor(private readonly services: HostServices) {}

  get room(): number {
    return this.isDraining ? 0 : this.services.maxTurns - this.slotsTaken;
  }

  get running(): number {
    return this.turns.size;
  }

  get heldTaskIds(): string[] {
    return [...this.held.keys()];
  }

  holds(taskId: string): boolean {
    return this.held.has(taskId);
  }

  /** Commits the draft together with the turn's start. The turn then runs whether or not anyone still waits. */
  async start({ taskId, agent, log, draft, attempt, hidden }: TurnStart): Promise<Appended> {
    const { nodeId, commits } = this.services;
    const entries = [...draft.entries, runEntry({ attempt, node: nodeId, resumable: agent.resumable }, hidden)];
    let turn: Turn | undefined;
    this.slotsTaken++;
    this.hold(taskId);
    try {
      const appended = await commits.append(taskId, { ...draft, entries });
      if (!appended) return undefined;
      const noted = appended.map((event, index) => ({ event, note: JSON.parse(entries[index]?.note ?? '{}') as Note }));
      turn = new Turn(new TurnPlan([...log, ...noted]), agent, hidden, this.services);
      return appended;
    } finally {
      void this.runInSlot(taskId, turn);
    }
  }

  async cleanUp(taskId: string, agent: HostedAgent): Promise<void> {
    this.hold(taskId);
    await cleanUpAfterCancel(taskId, agent, this.services, () => !this.isEvicting).catch((error: unknown) => {
      this.services.log.warn({ err: error, taskId }, 'The clean-up after a cancel is left for later');
    });
    this.release(taskId);
  }

  /** Hands over what can move, and gives the rest `drainMs` to finish. */
  async drain(drainMs: number): Promise<void> {
    this.isDraining = true;
    if (this.held.size === 0) return;
    const idle = new Promise<void>((resolve) => (this.onIdle = resolve));
    for (const turn of this.turns) turn.handOver();
    await atMost(drainMs, idle);
    this.isEvicting = true;
    for (const turn of this.turns) turn.evict();
    await atMost(LAST_COMMITS_MS, idle);
  }

  private async runInSlot(taskId: string, turn: Turn | undefined): Promise<void> {
    if (turn) {
      this.turns.add(turn);
      if (this.isDraining) turn.handOver();
      const { canceled } = await turn.run();
      this.turns.delete(turn);
      if (canceled && turn.agent.executor.onCancel) void this.cleanUp(taskId, turn.agent);
    }
    this.slotsTaken--;
    this.release(taskId);
    this.onRoom();
  }

  private hold(taskId: string): void {
    this.held.set(taskId, (this.held.get(taskId) ?? 0) + 1);
  }

  private release(taskId: string): void {
    const count = (this.held.get(taskId) ?? 1) - 1;
    if (count > 0) this.held.set(taskId, count);
    else this.held.delete(taskId);
    if (this.held.size === 0) this.onIdle();
  }
}
