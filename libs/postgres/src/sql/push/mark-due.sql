-- A commit only raises a flag on the row that it updates anyway. This passes it on, so idle configs cost nothing.
-- A task that has moved since this statement began may have a config that it cannot see, and keeps its flag.
WITH seen AS MATERIALIZED (
  SELECT id, version FROM a2a.tasks WHERE push_due AND NOT hidden LIMIT $1
),
locked AS (
  SELECT id FROM a2a.tasks WHERE id IN (SELECT id FROM seen) FOR NO KEY UPDATE SKIP LOCKED
),
cleared AS (
  UPDATE a2a.tasks t
  SET push_due = t.version <> seen.version
  FROM seen JOIN locked USING (id)
  WHERE t.id = seen.id
  RETURNING t.id, t.version
),
marked AS (
  UPDATE a2a.push_configs c
  SET task_version = cleared.version, due_at = CASE WHEN c.dead_at IS NULL THEN coalesce(c.due_at, now()) END
  FROM cleared
  WHERE c.task_id = cleared.id
)
SELECT count(*)::int AS count FROM cleared
