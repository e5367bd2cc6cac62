import { Stream } from 'node:stream';
import type { JsonValue } from '@bufbuild/protobuf';
import { throughJson } from '../agent/content.js';

type Path = (string | number)[];

export class UnstorableValue extends TypeError {}

/** A result as JSON gives it back. Throws, naming the place, where JSON would lose content without a word. */
export function storedResult(subject: string, result: unknown, root = 'result'): JsonValue | undefined {
  const path: Path = [];
  const problem = findLoss(result, path, new Set());
  if (problem === undefined) return throughJson(result as JsonValue);
  const place = path.map((key) => (/^[a-z_$][\w$]*$/i.test(String(key)) ? `.${key}` : `[${JSON.stringify(key)}]`));
  throw new UnstorableValue(
    `${subject} cannot be stored as JSON: ${root}${place.join('')} is ${problem}. Use plain objects, arrays and text in its place`,
  );
}

/** Leaves `path` at the value that it describes. */
function findLoss(value: unknown, path: Path, around: Set<object>): string | undefined {
  if (typeof value === 'bigint' && !hasToJson(Object(value) as object)) return 'a BigInt';
  if (typeof value !== 'object' || value === null) return undefined;
  if (around.has(value)) return 'a circular reference';
  // These three may have a toJSON, whose result is not what was returned.
  if (ArrayBuffer.isView(value)) return `bytes (${value.constructor.name})`;
  if (value instanceof Error) return 'an Error';
  if (value instanceof Stream) return 'a stream';
  const shown = hasToJson(value) ? value.toJSON() : value;
  if (typeof shown !== 'object' || shown === null) return undefined;
  const problem = opaqueKindOf(shown);
  if (problem) return problem;

  around.add(value);
  for (const key of Array.isArray(shown) ? shown.keys() : Object.keys(shown)) {
    path.push(key);
    const inner = findLoss((shown as Record<string | number, unknown>)[key], path, around);
    if (inner) return inner;
    path.pop();
  }
  around.delete(value);
  return undefined;
}

/** Built-in objects keep their content where JSON does not look, and say what they are by a tag. */
function opaqueKindOf(value: object): string | undefined {
  if (Array.isArray(value)) return undefined;
  const tag = Object.prototype.toString.call(value).slice('[object '.length, -1);
  const isCollection = value instanceof Map || value instanceof Set;
  if (isCollection || (tag !== 'Object' && Object.keys(value).length === 0)) {
    return `${/^[AEIO]/.test(tag) ? 'an' : 'a'} ${tag}`;
  }
  if (Symbol.asyncIterator in value) return 'a stream';
  return hasOnlyGetters(value) ? 'an instance whose fields are all private' : undefined;
}

function hasOnlyGetters(value: object): boolean {
  const prototype = Object.getPrototypeOf(value) as object | null;
  if (!prototype || prototype === Object.prototype || Object.keys(value).length > 0) return false;
  return Object.values(Object.getOwnPropertyDescriptors(prototype)).some((member) => 'get' in member);
}

function hasToJson(value: object): value is { toJSON(): unknown } {
  return typeof (value as { toJSON?: unknown }).toJSON === 'function';
}
