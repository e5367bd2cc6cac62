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
  /** A node is about to call the agent for the open turn. */
  run: { attempt: number; node: string; resumable: boolean; at: string };
  /** The run has stopped, and the turn waits for a node. */
  release: { reason: 'lost' | 'handover'; node: string; at: string };
  /** The interrupted state that comes next does not end the turn. */
  hold: Record<string, never>;
  step: { name: string; phase: 'started' | 'finished' | 'failed'; at: string };
}

export type EventKind = keyof EventBodies;
export type TaskEvent = Partial<EventBodies>;
