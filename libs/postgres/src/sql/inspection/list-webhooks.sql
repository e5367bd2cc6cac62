-- The dead letters if $1, newest first, and otherwise the backlog, longest due first. It reads nothing that is sealed.
SELECT c.task_id AS "taskId", c.id AS "configId", t.tenant AS "agentKey", c.caller::json ->> 'id' AS caller,
  t.version - c.delivered AS behind, c.failures, CASE WHEN c.failures > 0 THEN c.last_error END AS "lastError",
  coalesce(c.dead_at, c.due_at) AS at, c.lease AS node
FROM (
  (SELECT * FROM a2a.push_configs WHERE $1 AND dead_at IS NOT NULL ORDER BY dead_at DESC, task_id, id LIMIT $2 OFFSET $3)
  UNION ALL
  (SELECT * FROM a2a.push_configs WHERE NOT $1 AND due_at IS NOT NULL ORDER BY due_at, task_id, id LIMIT $2 OFFSET $3)
) c
JOIN a2a.tasks t ON t.id = c.task_id
ORDER BY c.dead_at DESC, c.due_at, c.task_id, c.id
