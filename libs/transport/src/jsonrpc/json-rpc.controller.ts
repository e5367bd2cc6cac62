import { Controller, Inject, Post, Req, Res } from '@nestjs/common';
import type { FastifyReply, FastifyRequest } from 'fastify';
import { Gateway } from '@a2a/runtime';
import { exchange } from '../http/http-exchange.js';
import { JSON_RPC_PATH, JsonRpcBinding } from './json-rpc-binding.js';

@Controller()
export class JsonRpcController {
  constructor(@Inject(Gateway) private readonly gateway: Gateway) {}

  @Post(JSON_RPC_PATH)
  call(@Req() request: FastifyRequest, @Res() reply: FastifyReply): Promise<void> {
    return exchange(this.gateway, new JsonRpcBinding(request), request, reply);
  }
}
