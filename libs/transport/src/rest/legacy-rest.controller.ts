import { Controller, Delete, Get, Inject, Post, Res } from '@nestjs/common';
import type { FastifyReply } from 'fastify';
import type { LegacyRpc } from '@a2a/protocol';
import { HttpExchange } from '../http/http-exchange.js';
import { LegacyRestBinding } from './legacy-rest-binding.js';

const SUBSCRIBE = 'tasks/:taskId(^.+)::subscribe';
const CONFIGS = 'tasks/:taskId/pushNotificationConfigs';

/** The REST routes of A2A 0.3. */
@Controller(['v1', ':tenant/v1'])
export class LegacyRestController {
  constructor(@Inject(HttpExchange) private readonly exchange: HttpExchange) {}

  @Post('message::send')
  send(@Res() reply: FastifyReply): Promise<void> {
    return this.serve('sendMessage', reply);
  }

  @Post('message::stream')
  stream(@Res() reply: FastifyReply): Promise<void> {
    return this.serve('sendStreamingMessage', reply);
  }

  @Get('tasks/:taskId')
  get(@Res() reply: FastifyReply): Promise<void> {
    return this.serve('getTask', reply);
  }

  @Post('tasks/:taskId(^.+)::cancel')
  cancel(@Res() reply: FastifyReply): Promise<void> {
    return this.serve('cancelTask', reply);
  }

  @Get(SUBSCRIBE)
  subscribeByGet(@Res() reply: FastifyReply): Promise<void> {
    return this.serve('taskSubscription', reply);
  }

  @Post(SUBSCRIBE)
  subscribeByPost(@Res() reply: FastifyReply): Promise<void> {
    return this.serve('taskSubscription', reply);
  }

  @Post(CONFIGS)
  createConfig(@Res() reply: FastifyReply): Promise<void> {
    return this.serve('createTaskPushNotificationConfig', reply);
  }

  @Get(CONFIGS)
  listConfigs(@Res() reply: FastifyReply): Promise<void> {
    return this.serve('listTaskPushNotificationConfig', reply);
  }

  @Get(`${CONFIGS}/:id`)
  getConfig(@Res() reply: FastifyReply): Promise<void> {
    return this.serve('getTaskPushNotificationConfig', reply);
  }

  @Delete(`${CONFIGS}/:id`)
  deleteConfig(@Res() reply: FastifyReply): Promise<void> {
    return this.serve('deleteTaskPushNotificationConfig', reply);
  }

  @Get('card')
  extendedCard(@Res() reply: FastifyReply): Promise<void> {
    return this.serve('getAgentCard', reply);
  }

  private serve(rpc: LegacyRpc, reply: FastifyReply): Promise<void> {
    return this.exchange.serve(new LegacyRestBinding(rpc, reply.request), reply);
  }
}
