import { addressOf, type AgentExecutor, type AgentId, agentKey, describeAgent, isAgentName } from '@a2a/runtime';
import type { A2aOptions, Provided, TenantAgents } from './a2a-options.js';

/** An address is also the first segment of its agent's paths, so it may not be that of a route. */
const NOT_TENANTS = ['tasks', 'v1'];
const NOT_AGENTS = ['agents', 'extendedAgentCard', ...NOT_TENANTS];

type Declared = readonly [id: AgentId, agent: Provided<AgentExecutor>];

/** Every agent that the options name, by its key. Refuses bad names, and addresses that clash. */
export function declaredAgents({ agent, agents, tenants = {} }: A2aOptions): Map<string, Provided<AgentExecutor>> {
  const declared = [
    ...agentsOf('', { agent, agents }),
    ...Object.entries(tenants).flatMap(([tenant, value]) => agentsOfTenant(tenant, value)),
  ];
  if (declared.length === 0)
    throw new Error('There is no agent to serve: set the "agent", "agents" or "tenants" option');
  checkAddresses(declared.map(([id]) => id));
  return new Map(declared.map(([id, provided]) => [agentKey(id), provided]));
}

function agentsOfTenant(tenant: string, value: Provided<AgentExecutor> | TenantAgents): Declared[] {
  if (tenant !== '' && (!/^\w[\w.-]{0,127}$/.test(tenant) || NOT_TENANTS.includes(tenant))) {
    throw new Error(
      `${JSON.stringify(tenant)} cannot name a tenant: use letters, digits, ".", "_" and "-", and not "tasks" or "v1"`,
    );
  }
  if (!isGroup(value)) return [[{ tenant, agent: '' }, value]];
  const declared = agentsOf(tenant, value);
  if (declared.length === 0) throw new Error(`The tenant ${JSON.stringify(tenant)} has no agent`);
  return declared;
}

/** The fields of an agent are its own business, whatever their names. */
function isGroup(value: unknown): value is TenantAgents {
  return (
    typeof value === 'object' && value !== null && !('execute' in value) && ('agents' in value || 'agent' in value)
  );
}

function agentsOf(tenant: string, { agent, agents = {} }: TenantAgents): Declared[] {
  if (typeof agents !== 'object' || Symbol.iterator in Object(agents))
    throw new Error('"agents" must be an object that holds each agent under its name');
  const named = Object.entries(agents).map(([name, provided]): Declared => {
    if (isAgentName(name) && !NOT_AGENTS.includes(name)) return [{ tenant, agent: name }, provided];
    throw new Error(
      `${JSON.stringify(name)} cannot name an agent: use up to 64 letters, digits, "_" and "-", and none of ${NOT_AGENTS.join(', ')}`,
    );
  });
  return agent ? [[{ tenant, agent: '' }, agent], ...named] : named;
}

function checkAddresses(ids: readonly AgentId[]): void {
  const taken = new Map<string | undefined, AgentId>();
  for (const id of ids) {
    const address = addressOf(id);
    const other = taken.get(address);
    if (other && address === '') throw new Error('The default tenant has two agents, and so two cards');
    if (other)
      throw new Error(
        `The address ${JSON.stringify(address)} is that of both ${describeAgent(other)} and ${describeAgent(id)}`,
      );
    taken.set(address, id);
  }
}
