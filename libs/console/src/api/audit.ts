import { messageOf } from '@a2a/protocol';
import type { Logger } from '@a2a/runtime';

/** Logs an operator's action, done or not. As a warning, so that a quiet log keeps it too. */
export async function audited<Result extends object>(
  log: Logger,
  fields: { readonly action: string; readonly address: string } & Record<string, unknown>,
  act: () => Promise<Result>,
): Promise<Result> {
  try {
    const result = await act();
    log.warn({ ...fields, ...result }, 'An operator acted');
    return result;
  } catch (error) {
    log.warn({ ...fields, cause: messageOf(error) }, "An operator's action failed");
    throw error;
  }
}
