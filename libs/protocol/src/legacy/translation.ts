import type { JsonObject, JsonValue } from '@bufbuild/protobuf';
import type { LogEvent } from '../log-event.js';
import { isJsonObject, type PushConfig } from '../model.js';
import type { TaskOperation } from '../operations.js';

/** A request in 1.0's terms, and how to give its result in the caller's. */
export interface Translated {
  readonly operation: TaskOperation;
  readonly params: Record<string, unknown>;
  readonly result: (result: never) => unknown;
}

/** Remembers each event's encoding for as long as the event lives, so that subscribers share it. */
export function oncePerEvent<T>(
  encode: (event: LogEvent, isFinal: boolean) => T,
): (event: LogEvent, isFinal: boolean) => T {
  const known = new WeakMap<LogEvent, T>();
  return (event, isFinal) => {
    if (isFinal) return encode(event, true);
    const encoded = known.get(event) ?? encode(event, false);
    known.set(event, encoded);
    return encoded;
  };
}

/** 0.3 can carry only an object as data. */
export function dataAsObject(data: JsonValue): JsonObject {
  return isJsonObject(data) ? data : { value: data };
}

export function webhookFromLegacy(config: unknown): unknown {
  if (!isJsonObject(config) || !isJsonObject(config.authentication)) return config;
  const { schemes, credentials } = config.authentication;
  return {
    ...config,
    authentication: { scheme: Array.isArray(schemes) ? (schemes[0] as unknown) : schemes, credentials },
  };
}

export function webhookToLegacy({ id, url, token, authentication }: PushConfig): object {
  return { id, url, token, authentication: authentication && { schemes: [authentication.scheme] } };
}
