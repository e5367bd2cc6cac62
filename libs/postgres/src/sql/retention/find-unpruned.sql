-- A dead letter counts as undelivered until it expires. A config added later starts at the end, and needs no log.
SELECT id, version, bytes
FROM a2a.tasks t
WHERE finished AND NOT pruned AND status_at < now() - $1::float8 * interval '1 millisecond'
  AND NOT hidden AND duty IS NULL
  AND NOT EXISTS (SELECT FROM a2a.push_configs c WHERE c.task_id = t.id AND c.delivered < t.version)
ORDER BY status_at
LIMIT $2
