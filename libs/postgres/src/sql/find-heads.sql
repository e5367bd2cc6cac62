SELECT id, tenant, owner, context_id AS "contextId", version, state, status_at AS "statusAt", hidden
FROM a2a.tasks
WHERE id = ANY ($1::uuid[])
