import { Get, HttpCode, Inject, Ip, Param, Post, Query } from '@nestjs/common';
import { z } from 'zod';
import { A2aError, TASK_STATES, type TaskState } from '@a2a/protocol';
import { retryIdOf } from '@a2a/runtime';
import type { TaskReply, TasksReply } from '../api-types.js';
import { CONSOLE_PARTS, type ConsoleParts } from '../console-parts.js';
import { audited } from './audit.js';
import { OperatorApi } from './operator-api.js';
import { count, name, parse, taskId } from './parameters.js';

const PAGE_SIZE = 50;
const MAX_ATTEMPTS = 200;

const position = z
  .string()
  .regex(/^\d{1,14}_[\da-f]{8}-[\da-f]{4}-[\da-f]{4}-[\da-f]{4}-[\da-f]{12}$/, 'is not a position that a page gave')
  .transform((text) => ({ statusAt: new Date(parseInt(text)), id: text.slice(-36) }));

const SEARCH = {
  tenant: name.optional(),
  agent: name.optional(),
  caller: name.optional(),
  context: name.optional(),
  node: name.optional(),
  state: z.enum(TASK_STATES, 'is not the name of a state').optional(),
  before: position.optional(),
};

@OperatorApi('tasks')
export class TasksController {
  constructor(@Inject(CONSOLE_PARTS) private readonly parts: ConsoleParts) {}

  @Get()
  async search(@Query() query: unknown): Promise<TasksReply> {
    const { inspection } = this.parts;
    const { context: contextId, ...filters } = parse(SEARCH, query);
    const agents = await inspection.listAgents();
    const found = await inspection.searchTasks({ ...filters, contextId, limit: PAGE_SIZE + 1 }, agents);
    const last = found.length > PAGE_SIZE ? found[PAGE_SIZE - 1] : undefined;
    return { tasks: found.slice(0, PAGE_SIZE), next: last ? `${last.statusAt.getTime()}_${last.id}` : null, agents };
  }

  @Get(':id')
  async read(@Param() path: unknown, @Query() query: unknown, @Ip() address: string): Promise<TaskReply> {
    const { inspection, log } = this.parts;
    const { id } = parse({ id: taskId }, path);
    const { after } = parse({ after: count }, query);
    const writes = await inspection.readWrites(id, after);
    const [task, attempts] = await Promise.all([inspection.findTask(id), inspection.listAttempts(id, MAX_ATTEMPTS)]);
    if (!task) throw new A2aError('TASK_NOT_FOUND', 'No task has this id');
    // Later pages are the same viewing, which polls.
    if (after === 0) log.info({ taskId: id, address }, 'An operator opened a task');
    const accepted = attempts.filter(({ outcome }) => outcome === 'accepted').length;
    const retry = task.state === 'TASK_STATE_FAILED' ? await inspection.findTask(retryIdOf(task.id)) : undefined;
    return {
      task,
      writes,
      attempts,
      retriedAs: retry?.id ?? null,
      mayLackAttempts: [accepted, attempts.length - accepted].includes(MAX_ATTEMPTS),
    };
  }

  @Post(':id/cancel')
  @HttpCode(200)
  cancel(@Param() path: unknown, @Ip() address: string): Promise<{ state: TaskState }> {
    const { runtime, log } = this.parts;
    const { id } = parse({ id: taskId }, path);
    return audited(log, { action: 'cancel', taskId: id, address }, async () => ({
      state: (await runtime.cancelAsOperator(id)).status.state,
    }));
  }
}
