SELECT task_id AS "taskId", id AS "configId", caller::json ->> 'tenant' AS tenant, caller::json ->> 'id' AS caller,
  last_error AS "lastError", dead_at AS "deadAt"
FROM a2a.push_configs
WHERE dead_at IS NOT NULL
ORDER BY dead_at DESC
LIMIT $1
