import { once } from 'node:events';
import type { ServerResponse } from 'node:http';
import type { A2aError, LogEvent } from '@a2a/protocol';
import type { EventStream } from '@a2a/runtime';
import { StreamBudget } from '../limits.js';
import type { TransportLimits } from '../settings.js';

const HEADERS = { 'content-type': 'text/event-stream', 'cache-control': 'no-cache', 'x-accel-buffering': 'no' };

export async function sendEvents(
  response: ServerResponse,
  toData: (event: LogEvent, isFinal: boolean) => string,
  stream: EventStream,
  limits: TransportLimits,
  signal: AbortSignal,
): Promise<void> {
  // The headers wait for the first write, so that an error up to then is a plain reply.
  const write = (text: string): boolean =>
    (response.headersSent ? response : response.writeHead(200, HEADERS)).write(text);
  const beat = (): void => {
    if (response.writableLength === 0) write(': heartbeat\n\n');
  };
  const heartbeat = limits.heartbeatMs > 0 ? setInterval(beat, limits.heartbeatMs) : undefined;
  const budget = new StreamBudget(limits);
  try {
    for await (const { events, isLast } of stream) {
      let text = '';
      let overBudget: A2aError | undefined;
      for (const event of events) {
        const frame = `id: ${event.number}\ndata: ${toData(event, isLast && event === events.at(-1))}\n\n`;
        if ((overBudget = budget.spend(Buffer.byteLength(frame)))) break;
        text += frame;
      }
      const hasRoom = text === '' || write(text);
      if (overBudget) throw overBudget;
      heartbeat?.refresh();
      if (!hasRoom) await once(response, 'drain', { signal });
    }
    response.end();
  } finally {
    clearInterval(heartbeat);
  }
}
