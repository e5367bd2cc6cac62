import type { ServerResponse } from 'node:http';
import type { FastifyRequest } from 'fastify';
import type { A2aError, TaskOperation } from '@a2a/protocol';
import type { Decoded } from '../decoded.js';

/** How JSON-RPC or REST reads a request and wraps what the gateway answers. */
export interface HttpBinding {
  readonly contentType: string;
  /** Known from the route in REST, and only from the body in JSON-RPC. */
  readonly operation: TaskOperation | undefined;
  /** Even a refusal has to repeat something from the request's body. */
  readonly repliesNeedBody: boolean;
  decode(body: unknown): Decoded<string>;
  wrapResult(json: string): string;
  wrapError(error: A2aError): { status: number; body: string };
}

export function versionOf({ headers, query }: FastifyRequest): string | undefined {
  const version = headers['a2a-version'] || (query as Record<string, unknown>)['A2A-Version'];
  return typeof version === 'string' ? version : undefined;
}

export function sendJson(response: ServerResponse, status: number, contentType: string, body: string): void {
  response.writeHead(status, { 'content-type': contentType, 'content-length': Buffer.byteLength(body) }).end(body);
}

export function sendError(response: ServerResponse, binding: Pick<HttpBinding, 'wrapError'>, error: A2aError): void {
  const { status, body } = binding.wrapError(error);
  if (response.headersSent) {
    response.end(`event: error\ndata: ${body}\n\n`);
    return;
  }
  if (error.extras.challenge) response.setHeader('www-authenticate', error.extras.challenge);
  if (status === 503 || status === 429) response.setHeader('retry-after', '1');
  if (status === 408) response.setHeader('connection', 'close');
  sendJson(response, status, 'application/json', body);
}
