import type { Operation } from '../journal/journal.js';
import type { Scope } from '../journal/scope.js';
import { Author } from './author.js';
import { currentOrigin, type Origin } from './containment.js';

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
  readonly author: Author;
  private readonly outside: Place;

  constructor(
    readonly scope: Scope,
    turn: number,
    readonly strayed: (error: unknown) => void,
    readonly step?: Enclosure,
  ) {
    this.author = new Author(turn, step?.operation);
    this.outside = step?.parent.outside ?? this;
  }

  /** This place and each one around it. */
  get line(): Place[] {
    return [this, ...(this.step?.parent.line ?? [])];
  }

  /** Where the calling code is within this place's run. Context leaks between runs, as through a shared pool. */
  get ofCaller(): Place {
    const origin = currentOrigin();
    return origin instanceof Place && origin.outside === this.outside ? origin : this.outside;
  }
}
