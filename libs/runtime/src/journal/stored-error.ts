import { types } from 'node:util';
import type { JsonValue } from '@bufbuild/protobuf';
import { isJsonObject, messageOf } from '@a2a/protocol';
import type { StoredError } from '../log/note.js';

const MAX_DEPTH = 8;
/** Bounds the walk of an error that holds a whole client or request. */
const MAX_VALUES = 10_000;
const MAX_PROPERTY_CHARACTERS = 64 * 1024;
/** The errors of HTTP clients carry their request, and its credentials must not reach the database. */
const CREDENTIALS = /^(?:(?:proxy-|)authorization|(?:set-|)cookie|password|(?:x-[a-z-]*|)api[-_]?key)$/i;

/** Keeps the error's name, message and cause, and whatever is plain data in its own properties. */
export function storedError(error: unknown): StoredError {
  return new ErrorCopier().error(error, MAX_DEPTH);
}

/** The first run goes through this too, so that a re-run takes the same branches. */
export function revivedError({ message, cause, ...properties }: StoredError): Error {
  const options = cause === undefined ? undefined : { cause: isStoredError(cause) ? revivedError(cause) : cause };
  return Object.assign(new Error(message, options), properties);
}

function isStoredError(value: unknown): value is StoredError {
  return isJsonObject(value) && typeof value.name === 'string' && typeof value.message === 'string';
}

class ErrorCopier {
  private valuesLeft = MAX_VALUES;
  private readonly around = new Set<unknown>();

  error(error: unknown, depth: number): StoredError {
    const source = (typeof error === 'object' ? (error ?? {}) : {}) as Record<string, unknown>;
    this.around.add(error);
    // These are often getters of the class, or not enumerable.
    const keys = new Set(['code', 'status', 'cause', 'errors', ...Object.keys(source)]);
    const properties = this.entries(source, keys, depth).filter(
      ([key, value]) => key === 'cause' || JSON.stringify(value).length <= MAX_PROPERTY_CHARACTERS,
    );
    this.around.delete(error);
    return {
      ...Object.fromEntries(properties),
      name: typeof source.name === 'string' ? source.name : 'Error',
      message: messageOf(error),
    };
  }

  private entries(source: object, keys: Iterable<string>, depth: number): [string, JsonValue][] {
    return Array.from(keys).flatMap((key): [string, JsonValue][] => {
      if (key === '__proto__' || CREDENTIALS.test(key)) return [];
      const value = this.data((source as Record<string, unknown>)[key], depth - 1);
      return value === undefined ? [] : [[key, value]];
    });
  }

  private data(value: unknown, depth: number): JsonValue | undefined {
    if (typeof value === 'number') return Number.isFinite(value) ? value : undefined;
    if (value === null || typeof value === 'string' || typeof value === 'boolean') return value;
    if (typeof value !== 'object' || depth === 0 || this.around.has(value) || this.valuesLeft-- <= 0) return undefined;
    if (value instanceof Date || value instanceof URL) return value.toJSON();
    if (value instanceof Error || types.isNativeError(value)) return this.error(value, depth) as JsonValue;
    this.around.add(value);
    const copy = this.container(value, depth);
    this.around.delete(value);
    return copy;
  }

  private container(value: object, depth: number): JsonValue | undefined {
    if (Array.isArray(value)) return value.map((item) => this.data(item, depth - 1) ?? null);
    const prototype: unknown = Object.getPrototypeOf(value);
    const isPlain = prototype === null || prototype === Object.prototype;
    return isPlain ? Object.fromEntries(this.entries(value, Object.keys(value), depth)) : undefined;
  }
}
