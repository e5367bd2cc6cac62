import { type DataSource, type EntityManager, QueryFailedError, type QueryRunner } from 'typeorm';
import {
  type CommittedWrites,
  type OpenTransaction,
  StoreUnavailable,
  type TaskWrite,
  type Transactions,
} from '@a2a/runtime';
import { FUNCTIONS } from './functions.js';
import { asOutage, rethrowAsNotConnected, rethrowOutage } from './outage.js';
import { SQL } from './statements.js';
import { toParameters, toCommitted, type WriteRow } from './write-columns.js';

const STATEMENT_TIMED_OUT = '57014';

export class PostgresTransactions implements Transactions {
  constructor(
    private readonly source: DataSource,
    private readonly timeoutMs: number,
    private readonly nodeId: string,
  ) {}

  async begin(): Promise<OpenTransaction> {
    const runner = this.source.createQueryRunner();
    const transaction = new AgentTransaction(runner, this.nodeId);
    try {
      await runner.startTransaction('READ COMMITTED');
      await runner.query(SQL.limitTransaction, [String(this.timeoutMs)]);
      return transaction;
    } catch (error) {
      await transaction.end();
      return rethrowAsNotConnected(error);
    }
  }
}

class AgentTransaction implements OpenTransaction {
  constructor(
    private readonly runner: QueryRunner,
    private readonly nodeId: string,
  ) {}

  get manager(): EntityManager {
    return this.runner.manager;
  }

  async commitWith(write: TaskWrite): Promise<CommittedWrites> {
    const parameters = toParameters([write], this.nodeId);
    const rows = (await this.runner.query(FUNCTIONS.commitWrites.call, parameters).catch(rethrowOutage)) as WriteRow[];
    if (rows.length > 0) await this.runner.commitTransaction().catch(rethrowOutage);
    return toCommitted(rows);
  }

  isWorthRetrying(error: unknown): boolean {
    if (error instanceof StoreUnavailable || this.runner.isReleased) return true;
    const { code } = Object(error) as { code?: string };
    return error instanceof QueryFailedError && code !== STATEMENT_TIMED_OUT && asOutage(error) !== undefined;
  }

  async end(): Promise<void> {
    // ROLLBACK rather than TypeORM's own, which undoes only the innermost savepoint. It fails only on a lost connection.
    if (this.runner.isTransactionActive) await this.runner.query('ROLLBACK').catch(() => undefined);
    await this.runner.release();
  }
}
