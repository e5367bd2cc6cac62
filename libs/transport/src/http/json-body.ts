import type { FastifyRequest } from 'fastify';
import { A2aError, messageOf } from '@a2a/protocol';

const JSON_TYPES = /^\s*application\/(?:a2a\+)?json\s*(?:;|$)/i;
const utf8 = new TextDecoder('utf-8', { fatal: true });

/** Undefined for an empty body. */
export function jsonBody(request: FastifyRequest): unknown {
  const body = request.body as Buffer | undefined;
  if (!body?.length) return undefined;
  const type = request.headers['content-type'];
  if (type !== undefined && !JSON_TYPES.test(type)) {
    throw new A2aError('CONTENT_TYPE_NOT_SUPPORTED', `Send "Content-Type: application/json", not ${type}`);
  }
  try {
    return JSON.parse(utf8.decode(body));
  } catch (error) {
    throw new A2aError('JSON_PARSE', `Invalid JSON payload: ${messageOf(error)}`);
  }
}

export function isJsonObject(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}
