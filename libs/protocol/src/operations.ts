import type { DescMethod } from '@bufbuild/protobuf';
import {
  A2AService,
  type CancelTaskRequestJson,
  type DeleteTaskPushNotificationConfigRequestJson,
  type GetExtendedAgentCardRequestJson,
  type GetTaskPushNotificationConfigRequestJson,
  type GetTaskRequestJson,
  type ListTaskPushNotificationConfigsRequestJson,
  type ListTasksRequestJson,
  type SendMessageConfigurationJson,
  type SendMessageRequestJson,
  type SubscribeToTaskRequestJson,
} from './generated/lf/a2a/v1/service_pb.js';
import type { Message, PushConfig, TaskState, With } from './model.js';

export interface SendRequest extends SendMessageRequestJson {
  message: Message;
  configuration?: SendMessageConfigurationJson & { taskPushNotificationConfig?: PushConfig };
}

/** Each operation's request, as it is after validation. */
export interface Requests {
  SendMessage: SendRequest;
  SendStreamingMessage: SendRequest;
  GetTask: With<GetTaskRequestJson, 'id'>;
  ListTasks: ListTasksRequestJson & { status?: TaskState };
  CancelTask: With<CancelTaskRequestJson, 'id'>;
  SubscribeToTask: With<SubscribeToTaskRequestJson, 'id'>;
  CreateTaskPushNotificationConfig: With<PushConfig, 'taskId'>;
  GetTaskPushNotificationConfig: With<GetTaskPushNotificationConfigRequestJson, 'taskId' | 'id'>;
  ListTaskPushNotificationConfigs: With<ListTaskPushNotificationConfigsRequestJson, 'taskId'>;
  DeleteTaskPushNotificationConfig: With<DeleteTaskPushNotificationConfigRequestJson, 'taskId' | 'id'>;
  GetExtendedAgentCard: GetExtendedAgentCardRequestJson;
}

export type TaskOperation = keyof Requests;

export const TaskOperation = {
  SendMessage: 'SendMessage',
  SendStreamingMessage: 'SendStreamingMessage',
  GetTask: 'GetTask',
  ListTasks: 'ListTasks',
  CancelTask: 'CancelTask',
  SubscribeToTask: 'SubscribeToTask',
  CreateTaskPushNotificationConfig: 'CreateTaskPushNotificationConfig',
  GetTaskPushNotificationConfig: 'GetTaskPushNotificationConfig',
  ListTaskPushNotificationConfigs: 'ListTaskPushNotificationConfigs',
  DeleteTaskPushNotificationConfig: 'DeleteTaskPushNotificationConfig',
  GetExtendedAgentCard: 'GetExtendedAgentCard',
} as const satisfies { [Name in Capitalize<keyof typeof A2AService.method>]: Name & TaskOperation };

export function isOperation(name: string): name is TaskOperation {
  return Object.hasOwn(TaskOperation, name);
}

const METHODS = Object.fromEntries(A2AService.methods.map((method) => [method.name, method]));

export function methodOf(operation: TaskOperation): DescMethod {
  return METHODS[operation] as DescMethod;
}
