import { isEnumJson } from '@bufbuild/protobuf';
import { canonicalJson } from './canonical-json.js';
import { invalidParams } from './errors.js';
import type { TaskPushNotificationConfigJson } from './generated/lf/a2a/v1/service_pb.js';
import { TaskStateSchema } from './generated/lf/a2a/v1/task_pb.js';
import { MAX_PAGE_SIZE } from './limits.js';
import { isJsonObject } from './model.js';
import { guardMessage } from './shape-guard.js';
import { methodOf, type Requests, type SendRequest, type TaskOperation } from './operations.js';
import { checkId, checkMessage, checkNesting, requireId } from './validate-content.js';

type Rule<Request> = (request: Partial<Request>, sent: Record<string, unknown>) => void;

const RULES: { [Operation in TaskOperation]: Rule<Requests[Operation]> } = {
  SendMessage: checkSend,
  SendStreamingMessage: checkSend,
  GetTask({ id, historyLength }) {
    requireId(id, 'id');
    checkHistoryLength(historyLength, 'historyLength');
  },
  ListTasks({ contextId, historyLength, pageSize }, sent) {
    checkId(contextId, 'contextId');
    checkHistoryLength(historyLength, 'historyLength');
    checkPageSize(pageSize);
    checkStateFilter(sent.status);
  },
  CancelTask({ id, metadata }) {
    requireId(id, 'id');
    checkNesting(metadata, 'metadata');
  },
  SubscribeToTask({ id }) {
    requireId(id, 'id');
  },
  CreateTaskPushNotificationConfig(config) {
    requireId(config.taskId, 'taskId');
    checkPushConfig(config, '');
  },
  GetTaskPushNotificationConfig: checkPushConfigName,
  DeleteTaskPushNotificationConfig: checkPushConfigName,
  ListTaskPushNotificationConfigs({ taskId, pageSize }) {
    requireId(taskId, 'taskId');
    checkPageSize(pageSize);
  },
  GetExtendedAgentCard: () => undefined,
};

/** Turns what a caller sent into a request that the runtime can rely on, or names what is wrong with it. */
export function validateRequest<Operation extends TaskOperation>(
  operation: Operation,
  sent: unknown,
): Requests[Operation] {
  if (operation.startsWith('Send') && isJsonObject(sent)) guardMessage(sent.message);
  const request = canonicalJson(methodOf(operation).input, sent, 'request') as Requests[Operation];
  checkId(request.tenant, 'tenant');
  RULES[operation](request, sent as Record<string, unknown>);
  return request;
}

function checkSend({ message, configuration, metadata }: Partial<SendRequest>): void {
  checkMessage(message);
  checkNesting(metadata, 'metadata');
  checkHistoryLength(configuration?.historyLength, 'configuration.historyLength');
  const config = configuration?.taskPushNotificationConfig;
  if (config) checkPushConfig(config, 'configuration.taskPushNotificationConfig.');
}

function checkHistoryLength(length: number | undefined, field: string): void {
  if (length !== undefined && length < 0) throw invalidParams(field, `must not be negative, got ${length}`);
}

function checkPageSize(size: number | undefined): void {
  if (size !== undefined && (size < 1 || size > MAX_PAGE_SIZE)) {
    throw invalidParams('pageSize', `must be between 1 and ${MAX_PAGE_SIZE}, got ${size}`);
  }
}

// ProtoJSON drops an unknown enum name, which here would list every task instead of none.
function checkStateFilter(state: unknown): void {
  if (state === undefined || state === null || isEnumJson(TaskStateSchema, state)) return;
  if (TaskStateSchema.values.some(({ number }) => number === state)) return;
  const names = TaskStateSchema.values.slice(1).map(({ name }) => name);
  throw invalidParams('status', `must be one of ${names.join(', ')}`);
}

function checkPushConfigName({ taskId, id }: { taskId?: string; id?: string }): void {
  requireId(taskId, 'taskId');
  requireId(id, 'id');
}

function checkPushConfig(
  { id, url = '', token, authentication }: TaskPushNotificationConfigJson,
  prefix: string,
): void {
  checkId(id, `${prefix}id`);
  if (url.length > 8192) throw invalidParams(`${prefix}url`, 'is longer than 8192 characters');
  if (!/^https?:$/.test(URL.canParse(url) ? new URL(url).protocol : ''))
    throw invalidParams(`${prefix}url`, 'must be an http or https URL');
  const { username, password } = new URL(url);
  if (username || password)
    throw invalidParams(`${prefix}url`, 'must not hold credentials: put them in authentication');
  if (authentication && !/^[\w!#$%&'*+.^`|~-]+$/.test(authentication.scheme ?? '')) {
    throw invalidParams(`${prefix}authentication.scheme`, 'must name an HTTP authentication scheme, such as Bearer');
  }
  checkHeaderValue(token, `${prefix}token`);
  checkHeaderValue(authentication?.credentials, `${prefix}authentication.credentials`);
}

function checkHeaderValue(value: string | undefined, field: string): void {
  if (value !== undefined && !/^[\x20-\x7e]{0,8192}$/.test(value)) {
    throw invalidParams(field, 'is sent in an HTTP header, so it must be at most 8192 printable ASCII characters');
  }
}
