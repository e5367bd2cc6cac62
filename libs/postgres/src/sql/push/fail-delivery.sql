UPDATE a2a.push_configs
SET failures = failures + 1,
  last_error = $4,
  due_at = now() + $5::float8 * interval '1 millisecond',
  dead_at = CASE WHEN $5 IS NULL THEN now() END,
  lease = NULL,
  claim = NULL
WHERE task_id = $1 AND id = $2 AND claim = $3
