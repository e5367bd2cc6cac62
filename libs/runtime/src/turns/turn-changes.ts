import { checkName } from '../agent/options.js';
import { entry } from '../log/log-entry.js';
import { checkReplayable } from '../waits/wait-parts.js';
import type { Place } from './place.js';
import type { TurnLog } from './turn-log.js';

/** `ctx.changed`: one answer for each name in a turn, the same in every run. */
export class TurnChanges {
  private readonly answers: Map<string, boolean>;

  constructor(
    recorded: readonly string[],
    private readonly resumable: boolean,
    private readonly log: Pick<TurnLog, 'add'>,
  ) {
    this.answers = new Map(recorded.map((name) => [name, true]));
  }

  isChanged(place: Place, name: string, isOver: boolean): boolean {
    checkName(name, 'A change');
    checkReplayable('changed', place, this.resumable);
    let answer = this.answers.get(name);
    if (answer === undefined) {
      // Only true is recorded, ahead of any step that follows from it. What makes it false stays in the journal.
      answer = !place.scope.isBehind;
      if (answer && !isOver) this.log.add(entry({ changed: { name } }));
      this.answers.set(name, answer);
    }
    return answer;
  }
}
