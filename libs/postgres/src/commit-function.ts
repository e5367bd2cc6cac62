import { hash } from 'node:crypto';
import { SQL } from './statements.js';
import { COLUMN_TYPES, JSON_TEXT } from './write-columns.js';

const names = Object.keys(COLUMN_TYPES);
/** $1 is the node, and the columns follow in their order. */
const parameterTypes = [
  'text',
  ...Object.values(COLUMN_TYPES).map((type) => (type === JSON_TEXT ? 'text' : `${type}[]`)),
];
const arrays = Object.values(COLUMN_TYPES).map((type, index) =>
  type === JSON_TEXT ? `string_to_array($${index + 2}, E'\\x1e', '')` : `$${index + 2}`,
);

/** A comment that names a column stands for its array, and `columns` for the table of them all. */
const statement = SQL.commitWrites.replace(
  /\/\* (\w+) \*\//g,
  (_comment, name: string) => arrays[names.indexOf(name)] ?? `unnest(${arrays.join(', ')}) AS w (${names.join(', ')})`,
);

/** The one plan must suit a batch of 1 or 500 and a table of any size, so it finds tasks by index and joins by hash. */
const definition = `(${parameterTypes.join(', ')})
RETURNS TABLE (id uuid, version int) LANGUAGE plpgsql
SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET enable_bitmapscan = off
SET enable_nestloop = off SET enable_mergejoin = off SET jit = off
AS $function$
#variable_conflict use_column
BEGIN RETURN QUERY
${statement};
END $function$;`;

/** Named by its text, so that releases which share a database each call their own. */
const digest = hash('sha256', definition.replaceAll('\r', '')).slice(0, 12);

/**
 * Planning commit-writes.sql takes longer than running it. A function keeps its plan, which a prepared statement
 * cannot do through PgBouncer.
 */
export const COMMIT_FUNCTION = {
  name: `CommitFunction_${digest}`,
  sql: `CREATE FUNCTION a2a.commit_${digest} ${definition}`,
};

export const COMMIT_WRITES = `SELECT * FROM a2a.commit_${digest}(${parameterTypes.map((_type, index) => `$${index + 1}`).join(', ')})`;
