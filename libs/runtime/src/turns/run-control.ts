import type { LogEntry } from '../log/log-entry.js';
import type { Place } from './place.js';

/** Made when it is written, which is after the turn's open steps have finished. */
export type Ending = () => LogEntry;

/** All that a run's helpers may know of it or ask of it. */
export interface RunControl {
  /** Nothing more of this run will be recorded. */
  readonly isOver: boolean;
  /** Resolves when `isOver` becomes true. */
  readonly over: Promise<void>;
  /** Resolves when the node begins to stop. */
  readonly draining: Promise<void>;
  readonly signal: AbortSignal;
  /** What to throw at code that asks for more work once the turn is ending or over. */
  readonly whyOver: Error;
  /** Ends the turn as the agent says, once its open steps have finished. */
  end(ending: Ending, from?: Place): Promise<void>;
  /** The agent's code has gone on although the run is over. */
  noteLateCode(): void;
  /** Fails the turn at once. */
  fault(error: unknown): void;
}
