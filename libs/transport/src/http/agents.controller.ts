import { Controller, Get, Inject, Res } from '@nestjs/common';
import type { FastifyReply } from 'fastify';
import { Gateway, type ListedAgent } from '@a2a/runtime';
import { incomingOf } from './incoming.js';

@Controller()
export class AgentsController {
  constructor(@Inject(Gateway) private readonly gateway: Gateway) {}

  @Get('agents')
  async list(@Res({ passthrough: true }) reply: FastifyReply): Promise<{ agents: ListedAgent[] }> {
    const agents = await this.gateway.listAgents(incomingOf(reply.request));
    // The answer depends on the caller, who may have shown only a certificate, which no cache looks at.
    void reply.header('cache-control', 'no-store');
    return { agents };
  }
}
