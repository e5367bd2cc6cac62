// 0.3's JSON-RPC methods. Only what differs is checked here: the result is validated as any 1.0 request is.
import { A2aError, invalidParams } from '../errors.js';
import { isJsonObject, type PushConfig } from '../model.js';
import { cardForBoth } from './card.js';
import { configToLegacy, eventToLegacy, taskToLegacy } from './json-replies.js';
import { type Translated, webhookFromLegacy } from './translation.js';

type Params = Record<string, unknown>;

export const LEGACY_METHODS: ReadonlyMap<string, (params: Params) => Translated> = new Map<
  string,
  (params: Params) => Translated
>([
  ['message/send', (params) => ({ operation: 'SendMessage', params: sendOf(params), result: eventToLegacy })],
  [
    'message/stream',
    (params) => ({ operation: 'SendStreamingMessage', params: sendOf(params), result: eventToLegacy }),
  ],
  ['tasks/get', (params) => ({ operation: 'GetTask', params, result: taskToLegacy })],
  ['tasks/cancel', (params) => ({ operation: 'CancelTask', params, result: taskToLegacy })],
  ['tasks/resubscribe', (params) => ({ operation: 'SubscribeToTask', params, result: eventToLegacy })],
  ['tasks/pushNotificationConfig/set', setConfig],
  ['tasks/pushNotificationConfig/get', getConfig],
  ['tasks/pushNotificationConfig/list', ({ id }) => listConfigs(id, (configs) => configs.map(configToLegacy))],
  [
    'tasks/pushNotificationConfig/delete',
    (params) => ({ operation: 'DeleteTaskPushNotificationConfig', params: configNameOf(params), result: () => null }),
  ],
  [
    'agent/getAuthenticatedExtendedCard',
    () => ({ operation: 'GetExtendedAgentCard', params: {}, result: cardForBoth }),
  ],
]);

function sendOf({ message, configuration, metadata }: Params): Params {
  if (!isJsonObject(configuration)) return { message: messageOf(message), configuration, metadata };
  const { acceptedOutputModes, historyLength, blocking, pushNotificationConfig } = configuration;
  if (typeof (blocking ?? true) !== 'boolean') throw invalidParams('configuration.blocking', 'must be true or false');
  const taskPushNotificationConfig = webhookFromLegacy(pushNotificationConfig);
  return {
    message: messageOf(message),
    configuration: {
      acceptedOutputModes,
      historyLength,
      returnImmediately: blocking === false,
      taskPushNotificationConfig,
    },
    metadata,
  };
}

function messageOf(message: unknown): unknown {
  if (!isJsonObject(message)) return message;
  const { role, parts, messageId, taskId, contextId, metadata, extensions, referenceTaskIds } = message;
  if (role !== 'user' && role !== 'agent') throw invalidParams('message.role', 'must be "user" or "agent" in A2A 0.3');
  const same = { messageId, taskId, contextId, metadata, extensions, referenceTaskIds };
  return { ...same, role: `ROLE_${role.toUpperCase()}`, parts: Array.isArray(parts) ? parts.map(partOf) : parts };
}

function partOf(part: unknown, index: number): unknown {
  const { kind, text, data, file, metadata } = isJsonObject(part) ? part : ({} as Params);
  // Some clients leave the kind out, and the content says it too.
  const is = (expected: string): boolean => (kind ?? expected) === expected;
  if (is('text') && typeof text === 'string') return { text, metadata };
  if (is('data') && isJsonObject(data)) return { data, metadata };
  if (is('file') && isJsonObject(file))
    return { raw: file.bytes, url: file.uri, filename: file.name, mediaType: file.mimeType, metadata };
  throw invalidParams(
    `message.parts[${index}]`,
    'must have the kind "text", "data" or "file" in A2A 0.3, and a field of that name',
  );
}

function setConfig({ taskId, pushNotificationConfig }: Params): Translated {
  const config = webhookFromLegacy(pushNotificationConfig);
  if (!isJsonObject(config)) throw invalidParams('pushNotificationConfig', 'is required');
  return { operation: 'CreateTaskPushNotificationConfig', params: { ...config, taskId }, result: configToLegacy };
}

/** With no config id it asks for the task's one config. */
function getConfig(params: Params): Translated {
  if (params.pushNotificationConfigId)
    return { operation: 'GetTaskPushNotificationConfig', params: configNameOf(params), result: configToLegacy };
  return listConfigs(params.id, ([first]) => {
    if (!first) throw new A2aError('TASK_NOT_FOUND', 'The task has no push config');
    return configToLegacy(first);
  });
}

function listConfigs(taskId: unknown, result: (configs: PushConfig[]) => unknown): Translated {
  return {
    operation: 'ListTaskPushNotificationConfigs',
    params: { taskId },
    result: ({ configs }: { configs: PushConfig[] }) => result(configs),
  };
}

function configNameOf({ id, pushNotificationConfigId }: Params): Params {
  return { taskId: id, id: pushNotificationConfigId };
}
