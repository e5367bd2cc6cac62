import { MAX_ID_LENGTH } from '@a2a/protocol';
import { AgentMisuse } from './content.js';

// Agents are often plain JavaScript, which no compiler has checked.

export function checkName(name: unknown, what: string): void {
  if (typeof name === 'string' && name !== '' && name.length <= MAX_ID_LENGTH) return;
  throw new AgentMisuse(`${what}'s name must be a string of 1 to ${MAX_ID_LENGTH} characters`);
}

/** A misspelt option would otherwise do nothing, without a word. */
export function checkOptions<Options extends object>(
  options: Options | undefined,
  known: readonly (keyof Options & string)[],
  whose: string,
): Partial<Options> {
  const given: unknown = options;
  if (options === undefined) return {};
  const names = known.join(', ');
  if (typeof given !== 'object' || given === null) throw new AgentMisuse(`${whose} must be an object: { ${names} }`);
  const unknown = Object.keys(options).find((key) => !(known as readonly string[]).includes(key));
  if (unknown !== undefined) throw new AgentMisuse(`${whose} cannot have "${unknown}", only ${names}`);
  return options;
}

export function checkFunction(value: unknown, what: string): void {
  if (typeof value !== 'function') throw new AgentMisuse(`${what} must be a function`);
}
