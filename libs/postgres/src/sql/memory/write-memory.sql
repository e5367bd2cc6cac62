-- Commits a turn's record of a write together with the write, in one statement, so a frozen node holds no lock.
-- It gives no row if the memory has changed since it was read, and one with no id if the record was refused.
-- The record's parameters follow these seven. Taking the node from the locked row makes that lock come first.
WITH locked AS (
  SELECT $7::text AS node
  FROM a2a.memories
  WHERE agent_key = $1 AND context_id = $2 AND revision IS NOT DISTINCT FROM $3::uuid
  FOR NO KEY UPDATE
),
written AS MATERIALIZED (
  SELECT w.* FROM locked, /* commit_writes */ w
),
revised AS (
  UPDATE a2a.memories
  SET revision = written.id, bytes = $4, changed_at = now()
  FROM written
  WHERE agent_key = $1 AND context_id = $2
),
stored AS (
  INSERT INTO a2a.memory_values (agent_key, context_id, key, value)
  SELECT $1, $2, $5, $6 FROM written WHERE $6::text IS NOT NULL
  ON CONFLICT (agent_key, context_id, key) DO UPDATE SET value = excluded.value
),
deleted AS (
  DELETE FROM a2a.memory_values USING written WHERE $6 IS NULL AND (agent_key, context_id, key) = ($1, $2, $5)
)
SELECT written.* FROM locked LEFT JOIN written ON true
