import { randomUUID } from 'node:crypto';
import { A2aError, MAX_PAGE_SIZE, type PushConfig, type Requests } from '@a2a/protocol';
import type { PushNotificationConfigStore, SealedPushConfig, SecretCipher } from '../ports/push-config-store.js';
import { fromPageToken, toPageToken } from './page-token.js';

/** A task's webhooks. The whole config is encrypted, since a URL can hold a secret too. */
export class PushConfigs {
  constructor(
    private readonly store: PushNotificationConfigStore,
    private readonly cipherIfOn: SecretCipher | undefined,
  ) {}

  seal(taskId: string, { id = randomUUID(), url, token, authentication }: PushConfig): SealedPushConfig {
    return {
      taskId,
      id,
      sealed: this.cipher().seal(JSON.stringify({ url, token, authentication }), `${taskId}/${id}`),
    };
  }

  async create(request: Requests['CreateTaskPushNotificationConfig']): Promise<PushConfig> {
    const config = this.seal(request.taskId, request);
    await this.store.save(config);
    return this.show(config, request.tenant);
  }

  async get({ taskId, id, tenant }: Requests['GetTaskPushNotificationConfig']): Promise<PushConfig> {
    this.cipher();
    const config = await this.store.find(taskId, id);
    if (!config)
      throw new A2aError('TASK_NOT_FOUND', 'The task has no push config with this id', { metadata: { taskId, id } });
    return this.show(config, tenant);
  }

  async list(
    request: Requests['ListTaskPushNotificationConfigs'],
  ): Promise<{ configs: PushConfig[]; nextPageToken: string }> {
    this.cipher();
    const { taskId, pageSize = MAX_PAGE_SIZE, pageToken, tenant } = request;
    const [afterId = ''] = pageToken ? fromPageToken(pageToken, /^config ([^\0]+)$/) : [];
    const found = await this.store.list(taskId, afterId, pageSize + 1);
    const last = found.length > pageSize ? found[pageSize - 1] : undefined;
    return {
      configs: found.slice(0, pageSize).map((config) => this.show(config, tenant)),
      nextPageToken: last ? toPageToken(`config ${last.id}`) : '',
    };
  }

  async delete({ taskId, id }: Requests['DeleteTaskPushNotificationConfig']): Promise<object> {
    this.cipher();
    await this.store.delete(taskId, id);
    return {};
  }

  /** Credentials are write-only. */
  private show({ taskId, id, sealed }: SealedPushConfig, tenant: string | undefined): PushConfig {
    const { authentication, ...config } = JSON.parse(this.cipher().open(sealed, `${taskId}/${id}`)) as PushConfig;
    const scheme = authentication && { authentication: { scheme: authentication.scheme } };
    return { ...(tenant && { tenant }), id, taskId, ...config, ...scheme };
  }

  private cipher(): SecretCipher {
    if (this.cipherIfOn) return this.cipherIfOn;
    throw new A2aError(
      'PUSH_NOTIFICATION_NOT_SUPPORTED',
      'Push notifications are off: the server has no A2A_ENCRYPTION_KEYS',
    );
  }
}
