-- Skipping rows that hold only artifact updates keeps a listing cheap however much its tasks have streamed.
SELECT e.task_id AS "taskId", e.first, e.lines
FROM unnest($1::uuid[], $2::int[]) AS head (id, version)
JOIN a2a.task_events e ON e.task_id = head.id AND e.last <= head.version
WHERE $3::bool OR NOT e.artifacts_only
ORDER BY e.task_id, e.last
