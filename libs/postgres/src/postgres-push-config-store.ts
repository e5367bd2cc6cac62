import { MoreThan, type Repository } from 'typeorm';
import { MAX_PUSH_CONFIGS } from '@a2a/protocol';
import { callerKey, type NewPushConfig, type PushNotificationConfigStore, type SealedPushConfig } from '@a2a/runtime';
import type { ConnectionPool } from './connection-pool.js';
import type { PushConfigEntity } from './entities.js';
import { rethrowOutage } from './outage.js';
import { PUSH_SQL } from './statements.js';

export class PostgresPushConfigStore implements PushNotificationConfigStore {
  constructor(
    private readonly pool: ConnectionPool,
    private readonly configs: Repository<PushConfigEntity>,
  ) {}

  async save({ taskId, id, sealed, caller, receiver }: NewPushConfig): Promise<boolean> {
    const values = [taskId, id, sealed, JSON.stringify(caller), callerKey(caller), receiver, MAX_PUSH_CONFIGS];
    return (await this.pool.query(PUSH_SQL.saveConfig, values)).length > 0;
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
    await this.pool.query(PUSH_SQL.deleteConfig, [taskId, id]);
  }
}
