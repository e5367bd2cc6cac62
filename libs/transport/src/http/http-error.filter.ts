import { type ArgumentsHost, Catch, type ExceptionFilter, HttpException } from '@nestjs/common';
import type { FastifyReply, FastifyRequest } from 'fastify';
import { A2aError, messageOf } from '@a2a/protocol';
import type { Gateway } from '@a2a/runtime';
import { JSON_RPC_PATHS, JsonRpcBinding } from '../jsonrpc/json-rpc-binding.js';
import { restError } from '../rest/rest-binding.js';
import { sendError } from './http-binding.js';

/** Gives the errors of the router the same shapes as all others. */
@Catch()
export class HttpErrorFilter implements ExceptionFilter {
  constructor(private readonly gateway: Gateway) {}

  catch(error: unknown, host: ArgumentsHost): void {
    const http = host.switchToHttp();
    this.answer(error, http.getRequest(), http.getResponse());
  }

  answer(error: unknown, request: FastifyRequest, reply: FastifyReply): void {
    const binding = JSON_RPC_PATHS.includes(request.routeOptions.url ?? '')
      ? new JsonRpcBinding(request)
      : { wrapError: restError };
    sendError(reply.hijack().raw, binding, this.explain(error, request));
  }

  private explain(error: unknown, { method, url }: FastifyRequest): A2aError {
    const status =
      error instanceof HttpException ? error.getStatus() : (Object(error) as { statusCode?: number }).statusCode;
    if (status === undefined || status >= 500) return this.gateway.explain(error);
    if (status === 404)
      return new A2aError('METHOD_NOT_FOUND', `Method not found: ${method} ${url.split('?', 1).join()}`);

    return new A2aError(status === 415 ? 'CONTENT_TYPE_NOT_SUPPORTED' : 'INVALID_REQUEST', messageOf(error));
  }
}
