-- A direct reply's hidden task is kept only for as long as its receipt. Contexts are never deleted.
WITH shown AS (
  SELECT id
  FROM a2a.tasks t
  WHERE finished AND pruned IN (false, true) AND status_at < now() - $1::float8 * interval '1 millisecond'
    AND NOT hidden AND duty IS NULL
    AND NOT EXISTS (SELECT FROM a2a.push_configs c WHERE c.task_id = t.id AND c.delivered < t.version)
  LIMIT $2
  FOR UPDATE SKIP LOCKED
),
replies AS (
  SELECT id
  FROM a2a.tasks
  WHERE finished AND NOT pruned AND hidden AND status_at < now() - interval '24 hours'
  LIMIT $2
  FOR UPDATE SKIP LOCKED
),
deleted AS (
  DELETE FROM a2a.tasks WHERE id = ANY (ARRAY(SELECT id FROM shown UNION ALL SELECT id FROM replies)) RETURNING id
),
logs AS (
  DELETE FROM a2a.task_events WHERE task_id = ANY (ARRAY(SELECT id FROM deleted))
),
attempts AS (
  DELETE FROM a2a.webhook_attempts WHERE task_id = ANY (ARRAY(SELECT id FROM deleted))
)
SELECT count(*)::int AS count FROM deleted
