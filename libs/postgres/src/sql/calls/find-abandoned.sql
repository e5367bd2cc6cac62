-- Turns of the agents $1 that ended with calls open, and those of their callees that have not finished.
SELECT n.task_id AS "taskId", n.ended_at AS "endedAt",
  ARRAY(SELECT id FROM a2a.tasks WHERE parent_id = n.task_id AND called_at <= n.ended_at AND NOT finished) AS "calleeIds"
FROM a2a.notices n
WHERE n.ended_at IS NOT NULL AND coalesce((SELECT tenant = ANY ($1::text[]) FROM a2a.tasks WHERE id = n.task_id), true)
LIMIT $2
