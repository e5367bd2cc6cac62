import { parseInstant, toMilliseconds } from '../agent/duration.js';
import { checkName } from '../agent/options.js';
import { startEntry } from '../log/operation-entries.js';
import type { Place } from '../turns/place.js';
import type { WaitParts } from './wait-parts.js';

/** `ctx.sleep`. Its time is fixed when it is first recorded. */
export function sleep(parts: WaitParts, place: Place, name: string, length: unknown): Promise<unknown> {
  const { operations, output, turnLog, timers } = parts;
  checkName(name, 'A sleep');
  const instant = parseInstant(length);
  // The time that is left until a deadline may well be negative.
  const isPast = typeof length === 'number' && length < 0;
  const ms = instant !== undefined || isPast ? 0 : toMilliseconds(length, `The length of sleep "${name}"`);
  return operations.request(place, { name, kind: 'sleep' }, (operation) => {
    const recorded = operation.recorded?.wait?.until;
    const until = recorded ?? instant ?? timers.clock.after(ms);
    if (recorded === undefined) {
      output.showStarted();
      turnLog.add(startEntry(operation, { until }));
    }
    place.scope.wait(operation, { kind: 'sleep', until });
    timers.at(
      until,
      operations.guarded(() => operations.record(place, operation, {})),
    );
  }).result;
}
