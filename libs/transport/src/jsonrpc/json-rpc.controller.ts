import { Controller, Inject, Post, Res } from '@nestjs/common';
import type { FastifyReply } from 'fastify';
import { HttpExchange } from '../http/http-exchange.js';
import { JSON_RPC_PATHS, JsonRpcBinding } from './json-rpc-binding.js';

@Controller()
export class JsonRpcController {
  constructor(@Inject(HttpExchange) private readonly exchange: HttpExchange) {}

  @Post(JSON_RPC_PATHS)
  call(@Res() reply: FastifyReply): Promise<void> {
    return this.exchange.serve(new JsonRpcBinding(reply.request), reply);
  }
}
