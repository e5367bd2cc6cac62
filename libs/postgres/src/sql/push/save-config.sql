-- The task's lock gives its latest version and list of configs. Saving a config again revives it if it was dead.
WITH task AS (
  UPDATE a2a.tasks
  SET push_config_ids = array_append(array_remove(push_config_ids, $2), $2)
  WHERE id = $1 AND cardinality(array_remove(push_config_ids, $2)) < $7
  RETURNING version
)
INSERT INTO a2a.push_configs AS c (task_id, id, sealed, caller, caller_key, receiver, delivered)
SELECT $1, $2, $3, $4, $5, $6, version FROM task
ON CONFLICT (task_id, id) DO UPDATE
SET sealed = excluded.sealed, caller = excluded.caller, caller_key = excluded.caller_key, receiver = excluded.receiver,
  failures = 0, dead_at = NULL, due_at = now()
RETURNING c.id
