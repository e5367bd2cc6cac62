import { A2aError } from './errors.js';
import type { AgentCard } from './model.js';
import type { SendRequest } from './operations.js';

/** Holds a message against the modes of a card and of all its skills. A part that names no media type always passes. */
export function checkMediaTypes({ message, configuration }: SendRequest, card: AgentCard): void {
  for (const { mediaType } of message.parts) {
    if (mediaType === undefined) continue;
    const inputs = modesOf(card, 'defaultInputModes', 'inputModes');
    if (!inputs.some((mode) => overlap(mode, mediaType)))
      throw notSupported(`The agent takes ${inputs.join(', ')}, and not ${mediaType}`);
  }
  const accepted = configuration?.acceptedOutputModes;
  if (!accepted) return;
  const outputs = modesOf(card, 'defaultOutputModes', 'outputModes');
  if (outputs.some((mode) => accepted.some((wanted) => overlap(mode, wanted)))) return;
  throw notSupported(`The agent gives ${outputs.join(', ')}, and acceptedOutputModes has none of them`);
}

function modesOf(
  card: AgentCard,
  ofCard: 'defaultInputModes' | 'defaultOutputModes',
  ofSkill: 'inputModes' | 'outputModes',
): string[] {
  return [...new Set([...(card[ofCard] ?? []), ...(card.skills ?? []).flatMap((skill) => skill[ofSkill] ?? [])])];
}

/** Case and parameters are ignored, and "text", which many cards and clients write, is "text/*". */
function overlap(a: string, b: string): boolean {
  const halvesOf = (type: string): string[] => type.toLowerCase().replace(/;.*/s, '').trim().split('/');
  const [[typeA, subtypeA = '*'], [typeB, subtypeB = '*']] = [halvesOf(a), halvesOf(b)];
  const match = (x: string | undefined, y: string | undefined): boolean => x === y || x === '*' || y === '*';
  return match(typeA, typeB) && match(subtypeA, subtypeB);
}

function notSupported(message: string): A2aError {
  return new A2aError('CONTENT_TYPE_NOT_SUPPORTED', message);
}
