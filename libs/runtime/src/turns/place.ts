import type { Operation } from '../journal/journal.js';
import type { Scope } from '../journal/scope.js';
import { Author } from './author.js';
import { contained, type Origin } from './containment.js';

/** The step that a place is inside. */
export interface Enclosure {
  readonly parent: Place;
  readonly operation: Operation;
  readonly isTransaction: boolean;
}

/**
 * - `ending`: the code here, or in a step inside, has ended the turn.
 * - `returned`: the step is over, and code that still runs here was not awaited.
 * - `dropped`: the step has failed, and takes nothing more from code that is still running.
 */
type PlaceState = 'open' | 'ending' | 'returned' | 'dropped';

/** Where an agent's code is running: in one try of a step, or outside all steps. Async context carries it. */
export class Place implements Origin {
  state: PlaceState = 'open';
  /** Why the code here should stop, once it should. */
  abortReason: Error | undefined;
  /** Another run's code has been seen to run here, as through a queue that turns share. */
  isShared = false;
  readonly author: Author;
  private readonly outside: Place;
  private aborter: AbortController | undefined;
  private onShut: Set<() => void> | undefined;

  constructor(
    readonly scope: Scope,
    turn: number,
    private readonly onStray: (error: unknown, mayBeAnothers: boolean) => void,
    readonly step?: Enclosure,
  ) {
    this.author = new Author(turn, step?.operation);
    this.outside = step?.parent.outside ?? this;
  }

  /** This place and each one around it. */
  get line(): Place[] {
    return [this, ...(this.step?.parent.line ?? [])];
  }

  get depth(): number {
    return this.step ? this.step.parent.depth + 1 : 0;
  }

  /** Made on first use, which is slow. */
  get signal(): AbortSignal {
    this.aborter ??= new AbortController();
    if (this.abortReason) this.aborter.abort(this.abortReason);
    return this.aborter.signal;
  }

  abort(reason: Error): void {
    this.abortReason ??= reason;
    // The signal's listeners are the agent's code.
    contained(this, () => this.aborter?.abort(reason));
  }

  /** Only the first way out of `open` counts. */
  shut(state: Exclude<PlaceState, 'open'>): void {
    if (this.state !== 'open') return;
    this.state = state;
    for (const listener of this.onShut ?? []) listener();
  }

  /** Gives what removes the listener. */
  whenShut(listener: () => void): () => void {
    (this.onShut ??= new Set()).add(listener);
    return () => this.onShut?.delete(listener);
  }

  isInRunOf(other: Place): boolean {
    return this.outside === other.outside;
  }

  strayed(error: unknown): void {
    this.onStray(error, this.isShared);
  }
}
