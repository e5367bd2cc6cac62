SELECT at, node, config_id AS "configId", outcome, error
FROM a2a.webhook_attempts
WHERE task_id = $1
ORDER BY at DESC
LIMIT $2
