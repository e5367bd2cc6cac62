UPDATE a2a.push_configs
SET failures = CASE WHEN $4 > delivered THEN 0 ELSE failures END,
  range_end = CASE WHEN range_end > $4 THEN range_end END,
  delivered = $4,
  due_at = CASE WHEN task_version > $4 THEN now() END,
  lease = NULL,
  claim = NULL
WHERE task_id = $1 AND id = $2 AND claim = $3
