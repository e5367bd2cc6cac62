import { validate as isUuid } from 'uuid';
import type { Repository } from 'typeorm';
import { LogEvent } from '@a2a/protocol';
import type { CommittedWrites, LogRow, TaskHead, TaskQuery, TaskStore, TaskWrite } from '@a2a/runtime';
import type { ConnectionPool } from './connection-pool.js';
import type { TaskEntity } from './entities.js';
import { rethrowOutage } from './outage.js';
import { SQL } from './statements.js';
import { toParameters, toCommitted, type WriteRow } from './write-columns.js';

export const PAGE_ROWS = 500;
export const PAGE_BYTES = 512 * 1024;

export class PostgresTaskStore implements TaskStore {
  constructor(
    private readonly writer: ConnectionPool,
    private readonly readers: ConnectionPool,
    private readonly tasks: Repository<TaskEntity>,
    private readonly nodeId: string,
  ) {}

  async commit(writes: readonly TaskWrite[]): Promise<CommittedWrites> {
    return toCommitted(await this.writer.query<WriteRow>(SQL.commitWrites, toParameters(writes, this.nodeId)));
  }

  async commitAside(write: TaskWrite): Promise<CommittedWrites> {
    return toCommitted(await this.readers.query<WriteRow>(SQL.commitWrites, toParameters([write], this.nodeId)));
  }

  async findCommitted(writes: readonly TaskWrite[]): Promise<CommittedWrites> {
    const taskIds = writes.map(({ taskId }) => taskId);
    // Two statements, so that the second sees what the first waited for.
    await this.readers.query(SQL.awaitWriters, [taskIds]);
    const after = writes.map(({ expectedVersion }) => expectedVersion ?? 0);
    return toCommitted(
      await this.readers.query<WriteRow>(SQL.findWrites, [writes.map(({ id }) => id), taskIds, after]),
    );
  }

  findHeads(taskIds: readonly string[]): Promise<TaskHead[]> {
    return this.readers.query<TaskHead>(SQL.findHeads, [taskIds.filter((id) => isUuid(id))]);
  }

  async findReceipt(receipt: string): Promise<string | undefined> {
    const [found] = await this.readers.query<{ taskId: string }>(SQL.findReceipt, [receipt]);
    return found?.taskId;
  }

  async claimContext(tenant: string, contextId: string, owner: string): Promise<string> {
    const [claim] = await this.readers.query<{ owner: string }>(SQL.claimContext, [tenant, contextId, owner]);
    return claim?.owner ?? this.claimContext(tenant, contextId, owner);
  }

  async list(query: TaskQuery): Promise<{ heads: TaskHead[]; total: number }> {
    const { owners, contextId, state, statusSince, before, limit } = query;
    if (owners?.length === 0) return { heads: [], total: 0 };
    const matching = this.tasks.createQueryBuilder('task').where('NOT task.hidden AND task.tenant = :tenant', query);
    if (owners) matching.andWhere('task.owner IN (:...owners)');
    if (contextId) matching.andWhere('task.contextId = :contextId');
    if (state) matching.andWhere('task.state = :state');
    if (statusSince) matching.andWhere('task.statusAt >= :statusSince');

    const page = matching.clone().orderBy({ 'task.statusAt': 'DESC', 'task.id': 'DESC' }).limit(limit);
    if (before) page.andWhere('(task.statusAt, task.id) < (:statusAt, :id)', before);
    const [heads, total] = await Promise.all([page.getMany(), matching.getCount()]).catch(rethrowOutage);
    return { heads, total };
  }

  async readLog(taskId: string): Promise<LogEvent[]> {
    return eventsOf(await this.readers.query<LogRow>(SQL.readLog, [taskId, false]));
  }

  readWithNotes(taskId: string): Promise<LogRow[]> {
    return this.readers.query<LogRow>(SQL.readLog, [taskId, true]);
  }

  async readLogs(heads: readonly TaskHead[], artifacts: boolean): Promise<Map<string, LogEvent[]>> {
    const values = [heads.map(({ id }) => id), heads.map(({ version }) => version), artifacts];
    const rowsByTask = new Map<string, LogRow[]>();
    for (const row of await this.readers.query<LogRow & { taskId: string }>(SQL.readLogs, values)) {
      if (!rowsByTask.get(row.taskId)?.push(row)) rowsByTask.set(row.taskId, [row]);
    }
    return new Map(Array.from(rowsByTask, ([taskId, rows]) => [taskId, eventsOf(rows)]));
  }

  async readAfter(taskId: string, version: number): Promise<{ events: LogEvent[]; more: boolean }> {
    const values = [taskId, version, PAGE_ROWS, PAGE_BYTES];
    const rows = await this.readers.query<LogRow & { isFull: boolean }>(SQL.readLogPage, values);
    return {
      events: eventsOf(rows).filter(({ number }) => number > version),
      more: rows.length === PAGE_ROWS || rows.at(-1)?.isFull === true,
    };
  }

  async findAdvanced(versions: ReadonlyMap<string, number>): Promise<string[]> {
    const rows = await this.readers.query<{ id: string }>(SQL.findAdvanced, [
      [...versions.keys()],
      [...versions.values()],
    ]);
    return rows.map(({ id }) => id);
  }
}

function eventsOf(rows: readonly LogRow[]): LogEvent[] {
  return rows.flatMap(({ first, lines }) => LogEvent.fromLines(first, lines));
}
