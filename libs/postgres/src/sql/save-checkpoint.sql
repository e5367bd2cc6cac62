-- The lock keeps the task from being deleted meanwhile, and holds up no commit.
INSERT INTO a2a.checkpoints (task_id, version, format, summary, artifacts, turn)
SELECT id, $2, $3, $4, $5, $6 FROM a2a.tasks WHERE id = $1 AND NOT pruned FOR KEY SHARE
ON CONFLICT DO NOTHING
