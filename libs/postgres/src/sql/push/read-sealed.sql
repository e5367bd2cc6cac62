SELECT task_id AS "taskId", id, sealed
FROM a2a.push_configs
WHERE $1::uuid IS NULL OR (task_id, id) > ($1, $2)
ORDER BY task_id, id
LIMIT $3
