-- Locks the tasks first and in order, so that it cannot deadlock with a commit.
WITH locked AS (
  SELECT id
  FROM a2a.tasks
  WHERE id IN (
    SELECT task_id FROM a2a.push_configs
    WHERE dead_at IS NOT NULL AND ($1::uuid IS NULL OR task_id = $1) AND ($2::text IS NULL OR id = $2)
    LIMIT $3
  )
  ORDER BY id
  FOR NO KEY UPDATE
)
UPDATE a2a.push_configs c
SET dead_at = NULL, failures = 0, due_at = now()
FROM locked
WHERE c.task_id = locked.id AND c.dead_at IS NOT NULL AND ($2::text IS NULL OR c.id = $2)
RETURNING c.id
