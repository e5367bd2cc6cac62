import { Get, Inject, Post, Query, Res } from '@nestjs/common';
import type { FastifyReply } from 'fastify';
import { type AgentCard, invalidParams } from '@a2a/protocol';
import { CONSOLE_PARTS, type ConsoleParts } from '../console-parts.js';
import { OperatorApi } from './operator-api.js';
import { name, parse } from './parameters.js';

@OperatorApi('agent')
export class AgentController {
  constructor(@Inject(CONSOLE_PARTS) private readonly parts: ConsoleParts) {}

  @Get('card')
  card(@Query() query: unknown): Promise<AgentCard> {
    const card = this.parts.runtime.gateway.card(parse({ tenant: name.default('') }, query).tenant);
    if (!card) throw invalidParams('tenant', 'names no agent that is served here');
    return card;
  }

  /**
   * Hands the request to the node's JSON-RPC endpoint, with the caller's credentials in place of the operator's.
   * The page cannot call that port itself: it is another origin, and a port-forward often does not reach it.
   */
  @Post('rpc')
  relay(@Res() reply: FastifyReply): void {
    const { raw: request, ip: address } = reply.request;
    this.parts.log.info({ address }, 'An operator called the agent');
    request.headers.authorization = request.headers['x-caller-authorization']?.toString() ?? '';
    request.url = '/';
    this.parts.serveA2a(request, reply.hijack().raw);
  }
}
