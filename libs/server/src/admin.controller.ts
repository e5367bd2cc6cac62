import { Controller, Get, Inject, Res } from '@nestjs/common';
import type { FastifyReply } from 'fastify';
import type { Database } from '@a2a/postgres';
import type { Runtime, RuntimeStatus } from '@a2a/runtime';
import type { PrometheusMetrics } from '@a2a/telemetry';

export const ADMIN_PARTS = Symbol('admin parts');

export interface AdminParts {
  readonly runtime: Runtime;
  readonly database: Database;
  readonly metrics: PrometheusMetrics;
}

@Controller()
export class AdminController {
  constructor(@Inject(ADMIN_PARTS) private readonly parts: AdminParts) {}

  /** Depends on nothing: restarting a node cures neither PostgreSQL nor Kafka. */
  @Get('healthz')
  health(): { alive: true } {
    return { alive: true };
  }

  @Get('readyz')
  readiness(@Res({ passthrough: true }) reply: FastifyReply): RuntimeStatus {
    const { status } = this.parts.runtime;
    reply.statusCode = status.ready ? 200 : 503;
    return status;
  }

  @Get('metrics')
  async metrics(@Res({ passthrough: true }) reply: FastifyReply): Promise<string> {
    const { runtime, database, metrics } = this.parts;
    const { inspection } = database;
    const asked =
      runtime.status.database === 'up' ? Promise.all([inspection.countBacklogs(), inspection.listParked()]) : undefined;
    const [backlogs, parked] = (await asked?.catch(() => undefined)) ?? [];
    void reply.type(metrics.contentType);
    return metrics.render(runtime.status, backlogs, parked);
  }
}
