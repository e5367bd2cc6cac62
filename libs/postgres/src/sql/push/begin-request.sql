UPDATE a2a.push_configs
SET failures = CASE WHEN $4 > delivered THEN 0 ELSE failures END, delivered = $4, range_end = $5
WHERE task_id = $1 AND id = $2 AND claim = $3
RETURNING task_id AS "taskId", id, sealed
