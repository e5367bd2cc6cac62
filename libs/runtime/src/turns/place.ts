import type { Operation } from '../journal/journal.js';
import type { Scope } from '../journal/scope.js';
import { Author } from './author.js';
import type { Origin } from './containment.js';

/** The step that a place is inside. */
export interface Enclosure {
  readonly parent: Place;
  readonly operation: Operation;
  readonly isTransaction: boolean;
}

/** Where an agent's code is running: in one try of a step, or outside all steps. Async context carries it. */
export class Place implements Origin {
  /**
   * - `ending`: the code here, or in a step inside, has ended the turn.
   * - `returned`: the step is over, and code that still runs here was not awaited.
   * - `dropped`: the step has failed, and takes nothing more from code that is still running.
   */
  state: 'open' | 'ending' | 'returned' | 'dropped' = 'open';
  /** Another run's code has been seen to run here, as through a queue that turns share. */
  isShared = false;
  readonly author: Author;
  private readonly outside: Place;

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

  isInRunOf(other: Place): boolean {
    return this.outside === other.outside;
  }

  strayed(error: unknown): void {
    this.onStray(error, this.isShared);
  }
}
