-- A node of 0.1.0 needs a turn's every event to take it over, so a turn that such a node may claim is left whole.
SELECT DISTINCT ON (id) *
FROM (
  SELECT c.task_id AS id, c.version, t.bytes
  FROM a2a.checkpoints c
  JOIN a2a.tasks t ON t.id = c.task_id
  WHERE NOT c.is_base AND c.created_at < now() - $1::float8 * interval '1 millisecond' AND NOT t.finished
    AND (t.duty IS NULL OR t.journal_format > 1)
    AND NOT EXISTS (SELECT FROM a2a.push_configs p WHERE p.task_id = t.id AND p.delivered < c.version)
  ORDER BY c.created_at
  LIMIT $2
) old
ORDER BY id, version DESC
