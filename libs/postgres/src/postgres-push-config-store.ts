import { MoreThan, type Repository } from 'typeorm';
import type { PushNotificationConfigStore, SealedPushConfig } from '@a2a/runtime';
import type { PushConfigEntity } from './entities.js';
import { rethrowOutage } from './outage.js';

export class PostgresPushConfigStore implements PushNotificationConfigStore {
  constructor(private readonly configs: Repository<PushConfigEntity>) {}

  async save(config: SealedPushConfig): Promise<void> {
    await this.configs.upsert(config, ['taskId', 'id']).catch(rethrowOutage);
  }

  async find(taskId: string, id: string): Promise<SealedPushConfig | undefined> {
    return (await this.configs.findOneBy({ taskId, id }).catch(rethrowOutage)) ?? undefined;
  }

  list(taskId: string, afterId: string, limit: number): Promise<SealedPushConfig[]> {
    return this.configs
      .find({ where: { taskId, id: MoreThan(afterId) }, order: { id: 'ASC' }, take: limit })
      .catch(rethrowOutage);
  }

  async delete(taskId: string, id: string): Promise<void> {
    await this.configs.delete({ taskId, id }).catch(rethrowOutage);
  }
}
