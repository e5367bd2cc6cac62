import type { ArtifactUpdate, Message, StatusUpdate, Task } from './model.js';

/**
 * What a task's log holds. Each event is an object with one of these keys.
 * The first four are StreamResponses as they stand; clients never see the others.
 */
export interface EventBodies {
  /** The whole task. Every log begins with one, and a second may reveal a hidden task. */
  task: Task;
  statusUpdate: StatusUpdate;
  artifactUpdate: ArtifactUpdate;
  /** The agent's direct reply, which completes a task that never shows. */
  message: Message;
  /** A message that continues the task. */
  followUp: Message;
  /** A turn is due for the latest message. */
  turn: { number: number };
  /** A node is about to call the agent for the open turn. With no `journal`, the run is in the first journal format. */
  run: { attempt: number; node: string; resumable: boolean; at: string; journal?: number };
  /** The run has stopped, and the turn waits for a node. */
  release: { reason: 'lost' | 'handover' | 'parked'; node: string; at: string; divergence?: Divergence };
  /** The interrupted state that comes next does not end the turn. */
  hold: Record<string, never>;
  step: StepEvent;
  /** `ctx.changed` was true for this name. */
  changed: { name: string };
  /** The note beside this event has the referenced tasks, as every run of the turn is to see them. */
  references: Record<string, never>;
  retract: Retraction;
}

export interface StepEvent {
  name: string;
  phase: 'started' | 'finished' | 'failed';
  at: string;
  /** The operation's number in its turn. The first journal format has none, and knows a step by its name. */
  op?: number;
  /** The number of the step that this one is inside. */
  scope?: number;
  /** Which use of the name in its scope this is, from the second on. */
  occurrence?: number;
}

/** The agent's code no longer fits a turn's journal. With no `asked`, it ended where a step was expected. */
export interface Divergence {
  expected: string;
  asked?: string;
}

/** A re-run is about to write to an artifact, so what earlier runs wrote beyond that point is taken off it. */
export interface Retraction {
  artifactId: string;
  /** Finished operations whose writes are set aside, until the run reaches them. */
  withheld: number[];
  /** How many of the writes made outside steps stay. All do if this is absent. */
  kept?: number;
  /** How much of the last of those stays, if not all: the length of its text, and its size. */
  shortened?: { length: number; size: number };
}

export type EventKind = keyof EventBodies;
export type TaskEvent = Partial<EventBodies>;
