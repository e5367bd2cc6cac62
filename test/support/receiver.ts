import { once } from 'node:events';
import http from 'node:http';
import https from 'node:https';
import { text } from 'node:stream/consumers';
import { expect, inject } from 'vitest';
import { outline } from './client.js';

export const SINK = inject('sinkUrl');

/** A webhook receiver on loopback. `answer` gives a status, or a status and headers; a promise of one stalls. */
export async function startReceiver(scope, answer = () => 200, tls) {
  const requests = [];
  const receiver = { requests, answer, connections: 0 };
  const handle = async (incoming, response) => {
    const body = await text(incoming).catch(() => undefined);
    if (body === undefined) return;
    const request = {
      id: incoming.headers['x-a2a-event-id'],
      path: incoming.url,
      headers: incoming.headers,
      body: JSON.parse(body),
      at: Date.now(),
    };
    requests.push(request);
    const [status, headers] = [await receiver.answer(request)].flat();
    request.status = status;
    response.writeHead(status, headers).end();
  };
  const server = tls ? https.createServer(tls, handle) : http.createServer(handle);
  await once(server.on('connection', () => receiver.connections++).listen(0, '127.0.0.1'), 'listening');
  scope.defer(() => server.close().closeAllConnections());
  const { port } = server.address();
  /** What a receiver that drops repeats by their id would keep. */
  const events = () => [...new Map(requests.map(({ id, body }) => [id, body])).values()];
  return Object.assign(receiver, {
    port,
    url: `${tls ? 'https' : 'http'}://127.0.0.1:${port}/hook`,
    events,
    received: (count) => expect.poll(() => requests.length).toBeGreaterThanOrEqual(count),
    accepted: (last) =>
      expect
        .poll(() => outline(requests.filter(({ status }) => status === 200).map(({ body }) => body)).at(-1))
        .toBe(last),
  });
}
