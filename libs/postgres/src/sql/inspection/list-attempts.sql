-- The last $2 of each kind, so that no run of successes pushes a failure out of sight.
SELECT a.*
FROM unnest(ARRAY[true, false]) AS accepted, LATERAL (
  SELECT at, node, config_id AS "configId", outcome, error
  FROM a2a.webhook_attempts
  WHERE task_id = $1 AND (outcome = 'accepted') = accepted
  ORDER BY at DESC
  LIMIT $2
) a
ORDER BY a.at
