import type { JsonValue } from '@bufbuild/protobuf';
import { messageOf } from '@a2a/protocol';
import { throughJson } from '../agent/content.js';
import type { StepOutcome } from '../log/log-entry.js';

export function successOf(value: unknown): StepOutcome {
  return throughJson({ value: value as JsonValue });
}

/** Keeps what agents branch on. Other properties often hold a whole request, with its credentials. */
export function failureOf(error: unknown): StepOutcome {
  const { name, code, status } = Object(error) as Record<string, unknown>;
  return {
    failure: {
      name: typeof name === 'string' ? name : 'Error',
      message: messageOf(error),
      ...(isCode(code) && { code }),
      ...(isCode(status) && { status }),
    },
  };
}

/** The first run goes through this too, so that a re-run takes the same branches. */
export function replay({ value, failure }: StepOutcome): unknown {
  if (failure) throw Object.assign(new Error(failure.message), failure);
  return value;
}

function isCode(value: unknown): value is string | number {
  return typeof value === 'string' || Number.isFinite(value);
}
