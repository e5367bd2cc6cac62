import pg from 'pg';
import { QueryFailedError } from 'typeorm';
import { messageOf } from '@a2a/protocol';
import { StoreUnavailable } from '@a2a/runtime';

/** Connection, operator intervention, and a transaction that idled too long: the session is gone. */
const SESSION_LOST = /^(?:08|57P|25P03)/;
/** Rolled back, out of resources, timed out, or talking to a standby after a failover. */
const WORTH_RETRYING = /^(?:40|53|55P03|57|58|25006|28|3D000)/;

/** Tells a failure that trying again can cure from a statement that is wrong. For errors from the driver only. */
export function asOutage(error: unknown): StoreUnavailable | undefined {
  const cause: unknown = error instanceof QueryFailedError ? error.driverError : error;
  if (cause instanceof TypeError || cause instanceof RangeError) return undefined;
  // Whatever else did not come from the server came from the connection.
  const code = cause instanceof pg.DatabaseError ? (cause.code ?? '') : '08';
  if (SESSION_LOST.test(code)) return new StoreUnavailable(messageOf(cause), true);
  return WORTH_RETRYING.test(code) ? new StoreUnavailable(messageOf(cause), false) : undefined;
}

export function rethrowOutage(error: unknown): never {
  throw asOutage(error) ?? error;
}

export function rethrowAsNotConnected(error: unknown): never {
  throw new StoreUnavailable(messageOf(error), false);
}
