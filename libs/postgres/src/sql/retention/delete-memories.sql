-- A memory goes whole, with its values.
WITH old AS (
  SELECT agent_key, context_id
  FROM a2a.memories
  WHERE changed_at < now() - $1::float8 * interval '1 millisecond'
  ORDER BY changed_at
  LIMIT $2
  FOR UPDATE SKIP LOCKED
),
deleted AS (
  DELETE FROM a2a.memories m USING old WHERE (m.agent_key, m.context_id) = (old.agent_key, old.context_id) RETURNING 1
)
SELECT count(*)::int AS count FROM deleted
