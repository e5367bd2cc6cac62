-- Naming every value of pruned lets this read two short ranges of tasks_finished.
SELECT id
FROM a2a.tasks
WHERE finished AND pruned IN (false, true) AND NOT hidden AND status_at >= $1
  AND state = 'TASK_STATE_FAILED' AND parent_id IS NULL
ORDER BY status_at, id
