-- Tasks are locked before their configs, and a busy one is left for next time.
WITH locked AS (
  SELECT id
  FROM a2a.tasks
  WHERE id IN (SELECT task_id FROM a2a.push_configs WHERE dead_at < now() - $1::float8 * interval '1 millisecond' LIMIT $2)
  FOR NO KEY UPDATE SKIP LOCKED
),
expired AS (
  DELETE FROM a2a.push_configs c
  USING locked
  WHERE c.task_id = locked.id AND c.dead_at < now() - $1::float8 * interval '1 millisecond'
  RETURNING c.task_id, c.id
)
UPDATE a2a.tasks t
SET push_config_ids = ARRAY(SELECT id FROM unnest(t.push_config_ids) id WHERE id <> ALL (gone.ids))
FROM (SELECT task_id, array_agg(id) AS ids FROM expired GROUP BY task_id) gone
WHERE t.id = gone.task_id
