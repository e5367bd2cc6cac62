import { once } from 'node:events';
import type { ServerResponse } from 'node:http';
import type { FastifyReply, FastifyRequest } from 'fastify';
import type { A2aError } from '@a2a/protocol';
import type { EventStream, Gateway, IncomingCall } from '@a2a/runtime';

/** How JSON-RPC or REST wraps what the gateway answers. */
export interface HttpBinding {
  readonly contentType: string;
  decode: IncomingCall['decode'];
  wrapResult(json: string): string;
  wrapError(error: A2aError): { status: number; body: string };
}

/** Serves one HTTP request, as a JSON reply or as server-sent events. */
export async function exchange(
  gateway: Gateway,
  binding: HttpBinding,
  request: FastifyRequest,
  reply: FastifyReply,
): Promise<void> {
  const response = reply.hijack().raw;
  const hangUp = new AbortController();
  response.once('close', () => {
    if (!response.writableFinished) hangUp.abort();
  });
  try {
    const answer = await gateway.call({
      hangUp: hangUp.signal,
      header: (name) => serviceParameter(request, name),
      decode: () => binding.decode(),
    });
    if (answer.extensions.length > 0) response.setHeader('a2a-extensions', answer.extensions.join(', '));
    if ('stream' in answer.reply) await sendEvents(response, binding, answer.reply.stream, hangUp.signal);
    else sendJson(response, 200, binding.contentType, binding.wrapResult(JSON.stringify(answer.reply.result)));
  } catch (error) {
    if (!hangUp.signal.aborted) sendError(response, binding, gateway.explain(error));
  }
}

export function sendError(response: ServerResponse, binding: Pick<HttpBinding, 'wrapError'>, error: A2aError): void {
  const { status, body } = binding.wrapError(error);
  if (response.headersSent) {
    response.end(`event: error\ndata: ${body}\n\n`);
    return;
  }
  if (error.extras.challenge) response.setHeader('www-authenticate', error.extras.challenge);
  if (status === 503) response.setHeader('retry-after', '1');
  sendJson(response, status, 'application/json', body);
}

function sendJson(response: ServerResponse, status: number, contentType: string, body: string): void {
  response.writeHead(status, { 'content-type': contentType, 'content-length': Buffer.byteLength(body) }).end(body);
}

async function sendEvents(
  response: ServerResponse,
  binding: HttpBinding,
  stream: EventStream,
  signal: AbortSignal,
): Promise<void> {
  for await (const events of stream) {
    // Not before the first event, so that an error up to then is a plain reply.
    if (!response.headersSent) {
      response.writeHead(200, {
        'content-type': 'text/event-stream',
        'cache-control': 'no-cache',
        'x-accel-buffering': 'no',
      });
    }
    let text = '';
    for (const { number, json } of events) text += `id: ${number}\ndata: ${binding.wrapResult(json)}\n\n`;
    if (!response.write(text)) await once(response, 'drain', { signal });
  }
  response.end();
}

function serviceParameter({ headers, query }: FastifyRequest, name: string): string | undefined {
  const value =
    headers[name] || (name === 'a2a-version' ? (query as Record<string, unknown>)['A2A-Version'] : undefined);
  return typeof value === 'string' ? value : undefined;
}
