import { type ArtifactUpdate, type LogEvent, mergeUpdates } from '@a2a/protocol';
import type { WebhookRequest } from './webhook-client.js';

/** Under the 100 kB that many servers accept by default: a request that is refused is repeated as it is. */
const MAX_MERGED_BYTES = 64 * 1024;

export interface RangeRequest extends WebhookRequest {
  readonly last: number;
}

/**
 * The request for the first of `events` that clients see, with the appends that directly follow it merged in.
 * With `rangeEnd` it is the very request that was tried before, however many events have come since.
 */
export function nextRequest(
  taskId: string,
  events: readonly LogEvent[],
  rangeEnd = Infinity,
): RangeRequest | undefined {
  const first = events.find(({ isForClients }) => isForClients);
  if (!first) return undefined;
  const update = first.value.artifactUpdate;
  const appends: ArtifactUpdate[] = [];
  let last = first.number;
  let bytes = Buffer.byteLength(first.json);
  for (const event of events) {
    if (!update || (appends.at(-1) ?? update).lastChunk || event.number > rangeEnd) break;
    if (event.number <= last || !event.isForClients) continue;
    const next = event.value.artifactUpdate;
    if (!next?.append || next.metadata || next.artifact.artifactId !== update.artifact.artifactId) break;
    bytes += Buffer.byteLength(JSON.stringify([next.artifact.parts, next.artifact.metadata]));
    if (bytes > MAX_MERGED_BYTES) break;
    appends.push(next);
    last = event.number;
  }
  const body =
    update && appends.length > 0 ? JSON.stringify({ artifactUpdate: mergeUpdates(update, appends) }) : first.json;
  return { eventId: `${taskId}:${first.number}-${last}`, body, last };
}
