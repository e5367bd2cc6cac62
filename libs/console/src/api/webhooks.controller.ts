import { Get, HttpCode, Inject, Ip, Post, Query } from '@nestjs/common';
import { z } from 'zod';
import { A2aError } from '@a2a/protocol';
import type { RetryReply, WebhooksReply } from '../api-types.js';
import { CONSOLE_PARTS, type ConsoleParts } from '../console-parts.js';
import { audited } from './audit.js';
import { OperatorApi } from './operator-api.js';
import { count, name, parse, taskId } from './parameters.js';

const PAGE_SIZE = 25;

@OperatorApi('webhooks')
export class WebhooksController {
  constructor(@Inject(CONSOLE_PARTS) private readonly parts: ConsoleParts) {}

  @Get()
  async list(@Query() query: unknown): Promise<WebhooksReply> {
    const { which, page } = parse(
      { which: z.enum(['waiting', 'dead'], 'must be waiting or dead'), page: count },
      query,
    );
    const found = await this.parts.inspection.listWebhooks(which, PAGE_SIZE + 1, page * PAGE_SIZE);
    return { webhooks: found.slice(0, PAGE_SIZE), hasMore: found.length > PAGE_SIZE };
  }

  @Post('retry')
  @HttpCode(200)
  retry(@Query() query: unknown, @Ip() address: string): Promise<RetryReply> {
    const { deliveries, log } = this.parts;
    const { task, config } = parse({ task: taskId, config: name }, query);
    return audited(log, { action: 'retry', taskId: task, configId: config, address }, async () => {
      const retried = await deliveries.retryDeadLetters(task, config);
      if (retried === 0)
        throw new A2aError('TASK_NOT_FOUND', 'There is no such dead letter: it was retried or deleted');
      return { retried };
    });
  }

  @Post('retry-all')
  @HttpCode(200)
  retryAll(@Query() query: unknown, @Ip() address: string): Promise<RetryReply> {
    // Whoever names a task here does not mean all.
    parse({}, query);
    const { deliveries, log } = this.parts;
    return audited(log, { action: 'retry-all', address }, async () => ({
      retried: await deliveries.retryDeadLetters(),
    }));
  }
}
