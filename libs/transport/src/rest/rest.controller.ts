import { Controller, Delete, Get, Inject, Post, Res } from '@nestjs/common';
import type { FastifyReply } from 'fastify';
import type { TaskOperation } from '@a2a/protocol';
import { HttpExchange } from '../http/http-exchange.js';
import { RestBinding } from './rest-binding.js';

// Fastify writes a literal colon as two. Path parameters are named as the request's fields are.
const CANCEL = 'tasks/:id(^.+)::cancel';
const SUBSCRIBE = 'tasks/:id(^.+)::subscribe';
const CONFIGS = 'tasks/:taskId/pushNotificationConfigs';

@Controller(['', ':tenant'])
export class RestController {
  constructor(@Inject(HttpExchange) private readonly exchange: HttpExchange) {}

  @Post('message::send')
  send(@Res() reply: FastifyReply): Promise<void> {
    return this.serve('SendMessage', reply);
  }

  @Post('message::stream')
  stream(@Res() reply: FastifyReply): Promise<void> {
    return this.serve('SendStreamingMessage', reply);
  }

  @Get('tasks')
  list(@Res() reply: FastifyReply): Promise<void> {
    return this.serve('ListTasks', reply);
  }

  @Get('tasks/:id')
  get(@Res() reply: FastifyReply): Promise<void> {
    return this.serve('GetTask', reply);
  }

  @Post(CANCEL)
  cancel(@Res() reply: FastifyReply): Promise<void> {
    return this.serve('CancelTask', reply);
  }

  // The specification's proto makes subscribing a GET, and its prose a POST.
  @Get(SUBSCRIBE)
  subscribeByGet(@Res() reply: FastifyReply): Promise<void> {
    return this.serve('SubscribeToTask', reply);
  }

  @Post(SUBSCRIBE)
  subscribeByPost(@Res() reply: FastifyReply): Promise<void> {
    return this.serve('SubscribeToTask', reply);
  }

  @Post(CONFIGS)
  createConfig(@Res() reply: FastifyReply): Promise<void> {
    return this.serve('CreateTaskPushNotificationConfig', reply);
  }

  @Get(CONFIGS)
  listConfigs(@Res() reply: FastifyReply): Promise<void> {
    return this.serve('ListTaskPushNotificationConfigs', reply);
  }

  @Get(`${CONFIGS}/:id`)
  getConfig(@Res() reply: FastifyReply): Promise<void> {
    return this.serve('GetTaskPushNotificationConfig', reply);
  }

  @Delete(`${CONFIGS}/:id`)
  deleteConfig(@Res() reply: FastifyReply): Promise<void> {
    return this.serve('DeleteTaskPushNotificationConfig', reply);
  }

  @Get('extendedAgentCard')
  extendedCard(@Res() reply: FastifyReply): Promise<void> {
    return this.serve('GetExtendedAgentCard', reply);
  }

  private serve(operation: TaskOperation, reply: FastifyReply): Promise<void> {
    return this.exchange.serve(new RestBinding(operation, reply.request), reply);
  }
}
