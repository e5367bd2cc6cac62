import type { FastifyRequest } from 'fastify';
import { A2aError, isOperation, type TaskOperation } from '@a2a/protocol';
import type { HttpBinding } from '../http/http-exchange.js';
import { isJsonObject, jsonBody } from '../http/json-body.js';

export const JSON_RPC_PATH = '/';

/** Proxies and HTTP clients act on these, so they keep their status. Every other error is a 200. */
const HTTP_LEVEL_STATUSES = [401, 403, 413, 429, 503];
const MAX_ID_CHARACTERS = 1024;
/** Enough to find the id of a stranger's request, without parsing all that a stranger may send. */
const MAX_UNAUTHENTICATED_BYTES = 64 * 1024;

export class JsonRpcBinding implements HttpBinding {
  readonly contentType = 'application/json';
  /** As JSON. */
  private id: string | undefined;

  constructor(private readonly request: FastifyRequest) {}

  decode(): { operation: TaskOperation; params: unknown } {
    this.id = 'null';
    const body = jsonBody(this.request);
    if (body === undefined) throw new A2aError('JSON_PARSE', 'Invalid JSON payload: the body is empty');
    if (!isJsonObject(body)) throw invalidRequest('the body must be one JSON object; batches are not supported');
    const { jsonrpc, id, method, params } = body;
    const isId = typeof id === 'number' || id === null || (typeof id === 'string' && id.length <= MAX_ID_CHARACTERS);
    if (isId) this.id = JSON.stringify(id);
    if (jsonrpc !== '2.0') throw invalidRequest('jsonrpc must be "2.0"');
    if (typeof method !== 'string') throw invalidRequest('method must be a string');
    if (!isId) throw invalidRequest(`id must be a number or a string of at most ${MAX_ID_CHARACTERS} characters`);
    if (!isOperation(method)) throw new A2aError('METHOD_NOT_FOUND', `Method not found: ${method}`);
    return { operation: method, params: params ?? {} };
  }

  wrapResult(json: string): string {
    return `{"jsonrpc":"2.0","id":${this.id ?? 'null'},"result":${json}}`;
  }

  wrapError(error: A2aError): { status: number; body: string } {
    if (this.id === undefined && Number(this.request.headers['content-length']) <= MAX_UNAUTHENTICATED_BYTES) {
      try {
        this.decode();
      } catch {
        // Only the id was wanted.
      }
    }
    return jsonRpcError(this.id ?? 'null', error);
  }
}

export function jsonRpcError(id: string, { codes, message, details }: A2aError): { status: number; body: string } {
  return {
    status: HTTP_LEVEL_STATUSES.includes(codes.http) ? codes.http : 200,
    body: `{"jsonrpc":"2.0","id":${id},"error":${JSON.stringify({ code: codes.jsonRpc, message, data: details })}}`,
  };
}

function invalidRequest(problem: string): A2aError {
  return new A2aError('INVALID_REQUEST', `Not a JSON-RPC request: ${problem}`);
}
