import { A2aError, isOperation, type TaskOperation } from '@a2a/protocol';
import type { HttpBinding } from '../http/http-binding.js';
import { isJsonObject } from '../http/json-body.js';

export const JSON_RPC_PATH = '/';

/** Proxies and HTTP clients act on these, so they keep their status. Every other error is a 200. */
const HTTP_LEVEL_STATUSES = [401, 403, 408, 413, 429, 503];
const MAX_ID_CHARACTERS = 1024;

export class JsonRpcBinding implements HttpBinding {
  readonly contentType = 'application/json';
  readonly operation = undefined;
  /** As JSON. */
  private id = 'null';

  decode(body: unknown): { operation: TaskOperation; params: unknown } {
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
    return `{"jsonrpc":"2.0","id":${this.id},"result":${json}}`;
  }

  wrapError({ codes, message, details }: A2aError): { status: number; body: string } {
    return {
      status: HTTP_LEVEL_STATUSES.includes(codes.http) ? codes.http : 200,
      body: `{"jsonrpc":"2.0","id":${this.id},"error":${JSON.stringify({ code: codes.jsonRpc, message, data: details })}}`,
    };
  }
}

function invalidRequest(problem: string): A2aError {
  return new A2aError('INVALID_REQUEST', `Not a JSON-RPC request: ${problem}`);
}
