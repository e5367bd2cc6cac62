import { randomUUID } from 'node:crypto';
import type { Divergence } from '@a2a/protocol';
import { describeDivergence } from '../journal/scope.js';
import { failureEntry, type LogEntry, parkingEntry, type TaskIds } from '../log/log-entry.js';
import type { Logger } from '../ports/logger.js';
import type { RuntimeSettings } from '../settings.js';

const MAX_BACKOFF_MS = 60 * 60_000;

export interface ParkingHistory {
  readonly parkings: number;
  readonly parkedForMs: number;
}

/** How a run ends whose code no longer fits its journal: the turn waits for other code, but not for ever. */
export function parkingOrFailure(
  ids: TaskIds,
  divergence: Divergence,
  { parkings, parkedForMs }: ParkingHistory,
  { nodeId, leaseMs, parkedMs }: Pick<RuntimeSettings, 'nodeId' | 'leaseMs' | 'parkedMs'>,
  log: Logger,
): LogEntry {
  const fields = { ...divergence, cause: describeDivergence(divergence) };
  if (parkedForMs >= parkedMs) {
    const errorId = randomUUID();
    log.error({ ...fields, errorId }, 'The turn failed: it was parked for longer than A2A_PARKED_MS');
    const text = `The agent changed while it ran this task, which has waited ${parkedMs} ms for it (A2A_PARKED_MS).`;
    return failureEntry(ids, `${text} Error id: ${errorId}`);
  }
  const retryInMs = Math.ceil(Math.min(leaseMs * 4 ** (parkings + 1), MAX_BACKOFF_MS, parkedMs - parkedForMs));
  log.warn(
    { ...fields, retryInMs },
    'The turn is parked: its code has changed. Roll back, or guard the change with ctx.changed',
  );
  return parkingEntry(nodeId, divergence, retryInMs);
}
