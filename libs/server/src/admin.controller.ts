import { Controller, Get, Inject, Res } from '@nestjs/common';
import type { FastifyReply } from 'fastify';
import { Runtime, type RuntimeStatus } from '@a2a/runtime';

@Controller()
export class AdminController {
  constructor(@Inject(Runtime) private readonly runtime: Runtime) {}

  /** Depends on nothing: restarting a node cures neither PostgreSQL nor Kafka. */
  @Get('healthz')
  health(): { alive: true } {
    return { alive: true };
  }

  @Get('readyz')
  readiness(@Res({ passthrough: true }) reply: FastifyReply): RuntimeStatus {
    const { status } = this.runtime;
    reply.statusCode = status.ready ? 200 : 503;
    return status;
  }
}
