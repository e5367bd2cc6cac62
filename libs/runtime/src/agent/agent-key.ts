/** Which agent of which tenant. The default tenant's name is empty, and so is that of a tenant's default agent. */
export interface AgentId {
  readonly tenant: string;
  readonly agent: string;
}

const AGENT_NAME = /^[\w-]{1,64}$/;

/** Whether a name can be part of an address. An agent with any other name is internal: no client can reach it. */
export function isAgentName(name: string): boolean {
  return AGENT_NAME.test(name);
}

/**
 * What the database knows an agent by, in the column `tenant` of its tasks. No tenant's name holds a "/", so a node
 * that knows only tenants leaves the tasks of named agents alone.
 */
export function agentKey({ tenant, agent }: AgentId): string {
  return agent === '' ? tenant : `${tenant}/${agent}`;
}

export function agentOfKey(key: string): AgentId {
  const slash = key.indexOf('/');
  return slash < 0 ? { tenant: key, agent: '' } : { tenant: key.slice(0, slash), agent: key.slice(slash + 1) };
}

/** What clients know an agent by: the `tenant` of their requests, and the first segment of its paths. */
export function addressOf({ tenant, agent }: AgentId): string | undefined {
  if (agent === '') return tenant;
  if (!isAgentName(agent)) return undefined;
  return tenant === '' ? agent : `${tenant}.${agent}`;
}

/** The named agent that would have this address. There is only one, because an agent's name holds no ".". */
export function namedAgentAt(address: string): AgentId | undefined {
  const dot = address.lastIndexOf('.');
  const id = { tenant: address.slice(0, Math.max(dot, 0)), agent: address.slice(dot + 1) };
  return id.agent !== '' && addressOf(id) === address ? id : undefined;
}

/** What metrics know an agent by. */
export function agentLabel(key: string): string {
  return addressOf(agentOfKey(key)) ?? key;
}

export function describeAgent({ tenant, agent }: AgentId): string {
  if (agent === '') return tenant === '' ? 'the agent' : `the agent of tenant ${tenant}`;
  return tenant === '' ? `the agent ${agent}` : `the agent ${agent} of tenant ${tenant}`;
}
