import { createHash } from 'node:crypto';
import {
  A2aError,
  invalidParams,
  MAX_PAGE_SIZE,
  MAX_PUSH_CONFIGS,
  type PushConfig,
  type Requests,
  type Version,
} from '@a2a/protocol';
import type {
  NewPushConfig,
  PushNotificationConfigStore,
  SealedPushConfig,
  SecretCipher,
  WebhookPolicy,
} from '../ports/push-config-store.js';
import type { TaskHead } from '../ports/task-store.js';
import type { Sender } from './call.js';
import { fromPageToken, toPageToken } from './page-token.js';

export function sealingContext({ taskId, id }: Pick<SealedPushConfig, 'taskId' | 'id'>): string {
  return `${taskId}/${id}`;
}

/** `version` is the one that registered it, and 1.0 when absent. */
export type OpenPushConfig = PushConfig & { readonly version?: Version };

export function openPushConfig(cipher: SecretCipher, config: SealedPushConfig): OpenPushConfig {
  return JSON.parse(cipher.open(config.sealed, sealingContext(config))) as OpenPushConfig;
}

/** A task's webhooks. The whole config is encrypted, since a URL can hold a secret too. */
export class PushConfigs {
  constructor(
    private readonly store: PushNotificationConfigStore,
    private readonly cipher: SecretCipher | undefined,
    private readonly policy: WebhookPolicy,
  ) {}

  /** For a config that comes with a message, to `task` or to a new one. */
  async checkInline(config: PushConfig, task: TaskHead | undefined, call: Sender): Promise<void> {
    await this.checkUrl(config, 'configuration.taskPushNotificationConfig.url', call);
    if (!task || task.pushConfigIds.includes(idOf(task.id, config))) return;
    if (task.pushConfigIds.length >= MAX_PUSH_CONFIGS) throw tooMany();
  }

  seal(taskId: string, config: PushConfig, call: Sender): NewPushConfig {
    const { url, token, authentication } = config;
    const name = { taskId, id: idOf(taskId, config) };
    const sealed = this.cipherFor(call).seal(
      JSON.stringify({ url, token, authentication, version: call.version }),
      sealingContext(name),
    );
    return { ...name, sealed, caller: call.caller, receiver: digestOf(new URL(url).origin) };
  }

  async create(request: Requests['CreateTaskPushNotificationConfig'], call: Sender): Promise<PushConfig> {
    await this.checkUrl(request, 'url', call);
    const config = this.seal(request.taskId, request, call);
    if (!(await this.store.save(config))) throw tooMany();
    return this.show(config, call);
  }

  async get({ taskId, id }: Requests['GetTaskPushNotificationConfig'], call: Sender): Promise<PushConfig> {
    this.cipherFor(call);
    const config = await this.store.find(taskId, id);
    if (config) return this.show(config, call);
    throw new A2aError('TASK_NOT_FOUND', 'The task has no push config with this id', { metadata: { taskId } });
  }

  async list(
    { taskId, pageSize = MAX_PAGE_SIZE, pageToken }: Requests['ListTaskPushNotificationConfigs'],
    call: Sender,
  ): Promise<{ configs: PushConfig[]; nextPageToken: string }> {
    this.cipherFor(call);
    const [afterId = ''] = pageToken ? fromPageToken(pageToken, /^config ([^\0]+)$/) : [];
    const found = await this.store.list(taskId, afterId, pageSize + 1);
    const last = found.length > pageSize ? found[pageSize - 1] : undefined;
    return {
      configs: found.slice(0, pageSize).map((config) => this.show(config, call)),
      nextPageToken: last ? toPageToken(`config ${last.id}`) : '',
    };
  }

  async delete({ taskId, id }: Requests['DeleteTaskPushNotificationConfig'], call: Sender): Promise<object> {
    this.cipherFor(call);
    await this.store.delete(taskId, id);
    return {};
  }

  private async checkUrl({ url }: PushConfig, field: string, call: Sender): Promise<void> {
    this.cipherFor(call);
    const reason = await this.policy.refuse(new URL(url));
    if (reason) throw invalidParams(field, reason);
  }

  /** Credentials are write-only. */
  private show(stored: SealedPushConfig, call: Sender): PushConfig {
    const { url, token, authentication } = openPushConfig(this.cipherFor(call), stored);
    const tenant = call.agent.address;
    const scheme = authentication && { authentication: { scheme: authentication.scheme } };
    return { ...(tenant && { tenant }), id: stored.id, taskId: stored.taskId, url, ...(token && { token }), ...scheme };
  }

  private cipherFor({ agent }: Sender): SecretCipher {
    if (this.cipher && agent.pushes) return this.cipher;
    const why = this.cipher ? "this agent's card turns them off" : 'the server has no A2A_ENCRYPTION_KEYS';
    throw new A2aError('PUSH_NOTIFICATION_NOT_SUPPORTED', `There are no push notifications: ${why}`);
  }
}

/** A client that sends the same webhook with every message, and no id, gets one config and not one for each. */
function idOf(taskId: string, { id, url }: PushConfig): string {
  return id ?? digestOf(`${taskId} ${url}`);
}

function digestOf(text: string): string {
  return createHash('sha256').update(text).digest('hex').slice(0, 32);
}

function tooMany(): A2aError {
  return new A2aError('LIMIT_EXCEEDED', `The task already has ${MAX_PUSH_CONFIGS} push configs: delete one first`);
}
