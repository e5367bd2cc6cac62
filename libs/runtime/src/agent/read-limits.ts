import type { Limits } from './agent.js';
import { type AgentId, describeAgent } from './agent-key.js';
import { checkOptions } from './options.js';

const MAX_LIMIT = 1_000_000;

/** Undefined if nothing is limited. */
export function readLimits(id: AgentId, given: Limits | undefined): Limits | undefined {
  const limits = checkOptions(given, ['perContext', 'perCaller', 'total'], `The limits of ${describeAgent(id)}`);
  const set = Object.entries<number | undefined>(limits).filter(([, limit = Infinity]) => limit !== Infinity);
  for (const [name, limit = 0] of set) {
    if (!Number.isInteger(limit) || limit < 1 || limit > MAX_LIMIT)
      throw new Error(
        `limits.${name} must be a whole number of at least 1 and at most ${MAX_LIMIT}, for ${describeAgent(id)}`,
      );
  }
  return set.length > 0 ? Object.fromEntries(set) : undefined;
}
