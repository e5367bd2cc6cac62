import type { AgentProfile } from '../ports/agent-store.js';
import type { AgentExecutor } from './agent.js';
import { type AgentId, describeAgent } from './agent-key.js';
import { readCard } from './read-card.js';

/** Refuses an agent that cannot be served as it is. `push` is whether the node can send webhooks. */
export function readProfile(id: AgentId, executor: AgentExecutor, push: boolean): AgentProfile {
  checkShape(id, executor);
  const served = { id, push, hasExtendedCard: executor.extendedCard !== undefined };
  return {
    card: readCard(executor.card, served),
    extendedCard: executor.extendedCard && readCard({ ...executor.card, ...executor.extendedCard }, served),
    cancelable: executor.cancelable !== false,
    hasOnCancel: typeof executor.onCancel === 'function',
  };
}

// Agents are often plain JavaScript, which no compiler has checked.
function checkShape(id: AgentId, executor: Partial<AgentExecutor> | undefined): void {
  const who = describeAgent(id).replace('the', 'The');
  if (typeof executor?.execute !== 'function') throw new Error(`${who} needs an execute(ctx) function`);
  if (!executor.card) throw new Error(`${who} needs a card with a name, a description and a version`);
}
