import type { CommittedWrites, MemoryChange, MemoryRef, MemoryStore, Recalled, TaskWrite } from '@a2a/runtime';
import type { ConnectionPool } from './connection-pool.js';
import { FUNCTIONS } from './functions.js';
import { MEMORY_SQL } from './statements.js';
import { toCommitted, toParameters, type WriteRow } from './write-columns.js';

const NODE_PARAMETER = 7;
const WRITE_MEMORY = MEMORY_SQL.writeMemory.replace('/* commit_writes */', () => {
  const { name, parameterCount } = FUNCTIONS.commitWrites;
  const columns = Array.from({ length: parameterCount - 1 }, (_, index) => `$${NODE_PARAMETER + 1 + index}`);
  return `a2a.${name}(locked.node, ${columns.join(', ')})`;
});

export class PostgresMemoryStore implements MemoryStore {
  constructor(
    private readonly pool: ConnectionPool,
    private readonly nodeId: string,
  ) {}

  async read({ agentKey, contextId }: MemoryRef, key: string): Promise<Recalled> {
    const [found] = await this.pool.query<Recalled>(MEMORY_SQL.readMemory, [agentKey, contextId, key]);
    return found ?? { value: null, revision: null, bytes: 0 };
  }

  async write(
    { agentKey, contextId }: MemoryRef,
    { revision, bytes, key, value }: MemoryChange,
    record: TaskWrite,
  ): Promise<CommittedWrites | undefined> {
    if (revision === null) await this.pool.query(MEMORY_SQL.openMemory, [agentKey, contextId]);
    const values = [agentKey, contextId, revision, bytes, key, value, ...toParameters([record], this.nodeId)];
    const [row] = await this.pool.query<WriteRow | { id: null }>(WRITE_MEMORY, values);
    return row && toCommitted(row.id === null ? [] : [row]);
  }
}
