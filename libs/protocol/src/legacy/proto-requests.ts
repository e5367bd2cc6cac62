// 0.3's gRPC methods, which its REST routes share.
import { canonicalJson } from '../canonical-json.js';
import { invalidParams } from '../errors.js';
import * as legacy from '../generated/a2a/v1/a2a_0_3_pb.js';
import type { PushConfig } from '../model.js';
import { cardToProto, configToProto, eventToProto, taskToProto } from './proto-replies.js';
import { type Translated, webhookFromLegacy } from './translation.js';

export const LegacyService = legacy.A2AService;

export type LegacyRpc = keyof typeof LegacyService.method;

/** The fields of all the requests together, none of which means two things. */
type Request = legacy.SendMessageRequestJson &
  legacy.GetTaskRequestJson &
  legacy.CreateTaskPushNotificationConfigRequestJson &
  legacy.ListTaskPushNotificationConfigRequestJson;

const TRANSLATIONS: Record<LegacyRpc, (request: Request) => Translated> = {
  sendMessage: (request) => ({ operation: 'SendMessage', params: sendOf(request), result: eventToProto }),
  sendStreamingMessage: (request) => ({
    operation: 'SendStreamingMessage',
    params: sendOf(request),
    result: eventToProto,
  }),
  getTask: ({ name, historyLength }) => ({
    operation: 'GetTask',
    params: { id: idsIn(name).taskId, historyLength },
    result: taskToProto,
  }),
  cancelTask: ({ name }) => ({ operation: 'CancelTask', params: { id: idsIn(name).taskId }, result: taskToProto }),
  taskSubscription: ({ name }) => ({
    operation: 'SubscribeToTask',
    params: { id: idsIn(name).taskId },
    result: eventToProto,
  }),
  createTaskPushNotificationConfig({ parent, configId, config: { name, pushNotificationConfig: webhook = {} } = {} }) {
    const id = configId ?? webhook.id ?? /\/pushNotificationConfigs\/(.+)/s.exec(name ?? '')?.[1];
    const params = { ...(webhookFromLegacy(webhook) as object), id, taskId: idsIn(parent ?? name).taskId };
    return { operation: 'CreateTaskPushNotificationConfig', params, result: configToProto };
  },
  getTaskPushNotificationConfig: ({ name }) => ({
    operation: 'GetTaskPushNotificationConfig',
    params: idsIn(name),
    result: configToProto,
  }),
  listTaskPushNotificationConfig: ({ parent, pageSize, pageToken }) => ({
    operation: 'ListTaskPushNotificationConfigs',
    params: { taskId: idsIn(parent).taskId, pageSize, pageToken },
    result: (page: { configs: PushConfig[] }) => ({ ...page, configs: page.configs.map(configToProto) }),
  }),
  deleteTaskPushNotificationConfig: ({ name }) => ({
    operation: 'DeleteTaskPushNotificationConfig',
    params: idsIn(name),
    result: () => ({}),
  }),
  getAgentCard: () => ({ operation: 'GetExtendedAgentCard', params: {}, result: cardToProto }),
};

export function translateLegacyRpc(rpc: LegacyRpc, sent: unknown): Translated {
  return TRANSLATIONS[rpc](canonicalJson(LegacyService.method[rpc].input, sent, 'request'));
}

function sendOf({ message, configuration, metadata }: Request): Record<string, unknown> {
  const { content, ...same } = message ?? {};
  if (message && !content) throw invalidParams('message.content', 'needs at least one part');
  const parts = content?.map(({ text, data, file }) => ({
    text,
    data: data && (data.data ?? {}),
    raw: file?.fileWithBytes,
    url: file?.fileWithUri,
    mediaType: file?.mimeType,
  }));
  const { blocking, pushNotification, ...options } = configuration ?? { blocking: true };
  return {
    message: message && { ...same, parts },
    configuration: {
      ...options,
      returnImmediately: !blocking,
      taskPushNotificationConfig: webhookFromLegacy(pushNotification),
    },
    metadata,
  };
}

function idsIn(name = ''): { taskId: string | undefined; id: string | undefined } {
  const match = /^tasks?\/([^/]+)(?:$|\/pushNotificationConfigs(?:$|\/(.+)))/s.exec(name);
  if (!match) throw invalidParams('name', 'must be tasks/{id}, or tasks/{id}/pushNotificationConfigs/{id}');
  return { taskId: match[1], id: match[2] };
}
