-- Only operators read this, so a delivery does not wait for the disk. The setting ends with the statement.
INSERT INTO a2a.webhook_attempts (task_id, at, node, config_id, outcome, error)
SELECT id, now(), $3, $2, $4, $5
FROM a2a.tasks, set_config('synchronous_commit', 'off', true)
WHERE id = $1
