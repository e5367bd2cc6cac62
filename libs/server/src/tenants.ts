import type { AgentExecutor } from '@a2a/runtime';
import type { A2aOptions, Provided } from './a2a-options.js';

/** The default tenant's name is empty. */
export function agentsByTenant({ agent, tenants = {} }: A2aOptions): Map<string, Provided<AgentExecutor>> {
  const agents = new Map(Object.entries(tenants));
  if (agent && agents.has('')) throw new Error('The default tenant has two agents, and so two cards');
  if (agent) agents.set('', agent);
  if (agents.size === 0) throw new Error('There is no agent to serve: set the "agent" or "tenants" option');
  for (const name of agents.keys()) {
    // A tenant's name is also the first segment of its REST paths.
    if (name !== '' && (!/^\w[\w.-]{0,127}$/.test(name) || name === 'tasks' || name === 'v1')) {
      throw new Error(
        `${JSON.stringify(name)} cannot name a tenant: use letters, digits, ".", "_" and "-", and not "tasks" or "v1"`,
      );
    }
  }
  return agents;
}
