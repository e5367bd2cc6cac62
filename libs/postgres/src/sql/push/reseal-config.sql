-- Leaves alone a config that its owner has replaced meanwhile.
UPDATE a2a.push_configs SET sealed = $4 WHERE task_id = $1 AND id = $2 AND sealed = $3 RETURNING id
