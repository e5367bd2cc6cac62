import { LEGACY_VERSION, type LogEvent, PROTOCOL_VERSION, type TaskOperation, type Translated } from '@a2a/protocol';
import type { DecodedCall } from '@a2a/runtime';

/** A request in 1.0's terms, and how its answers are written for this caller. */
export interface Decoded<Encoded> extends DecodedCall {
  readonly result: (result: object) => unknown;
  readonly event: (event: LogEvent, isFinal: boolean) => Encoded;
}

export function extensionsHeader({ version }: DecodedCall): string {
  return version === LEGACY_VERSION ? 'x-a2a-extensions' : 'a2a-extensions';
}

export function current<Encoded>(
  operation: TaskOperation,
  params: unknown,
  event: Decoded<Encoded>['event'],
): Decoded<Encoded> {
  return { operation, params, version: PROTOCOL_VERSION, result: (result) => result, event };
}

export function legacy<Encoded>(
  translated: Translated,
  tenant: string | undefined,
  event: Decoded<Encoded>['event'],
): Decoded<Encoded> {
  return {
    operation: translated.operation,
    // Through JSON, which drops the fields that the translation left undefined.
    params: JSON.parse(JSON.stringify({ ...translated.params, tenant })),
    version: LEGACY_VERSION,
    result: translated.result as (result: object) => unknown,
    event,
  };
}
