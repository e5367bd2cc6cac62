import { type AgentId, agentOfKey } from '@a2a/runtime';

/** The column `tenant` of a2a.tasks holds an agent's key. Statements give it as `agentKey`, and this takes it apart. */
export function withAgent<Row extends { readonly agentKey: string }>({
  agentKey,
  ...row
}: Row): Omit<Row, 'agentKey'> & AgentId {
  return Object.assign(row, agentOfKey(agentKey));
}

/** A row before `withAgent`. */
export type Keyed<T extends AgentId> = Omit<T, keyof AgentId> & { readonly agentKey: string };
