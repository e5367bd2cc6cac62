-- The task is locked before its config, as everywhere.
WITH task AS (
  UPDATE a2a.tasks SET push_config_ids = array_remove(push_config_ids, $2) WHERE id = $1 RETURNING id
)
DELETE FROM a2a.push_configs c USING task WHERE c.task_id = task.id AND c.id = $2
