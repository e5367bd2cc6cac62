import { z } from 'zod';
import { invalidParams, MAX_ID_LENGTH } from '@a2a/protocol';
import { isName } from '@a2a/runtime';

const MAX_INTEGER = 2 ** 31 - 1;

export const name = z
  .string('must be given once')
  .refine(isName, `must be at most ${MAX_ID_LENGTH} characters, with no NUL`);
export const taskId = z.guid('is not a task id').toLowerCase();
export const count = z.coerce
  .number(`must be a whole number from 0 to ${MAX_INTEGER}`)
  .int()
  .min(0)
  .max(MAX_INTEGER)
  .default(0);

export function parse<Shape extends z.ZodRawShape>(shape: Shape, given: unknown): z.output<z.ZodObject<Shape>> {
  const result = z.strictObject(shape).safeParse(given);
  if (result.success) return result.data;
  const [issue] = result.error.issues;
  throw invalidParams(issue?.path.join('.') || 'the query', issue?.message ?? 'is malformed');
}
