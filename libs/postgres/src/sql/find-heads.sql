SELECT id, tenant AS "agentKey", owner, context_id AS "contextId", version, state, status_at AS "statusAt", hidden,
  bytes, message_bytes AS "messageBytes", push_config_ids AS "pushConfigIds",
  parent_id AS "parentId", called_at AS "calledAt"
FROM a2a.tasks
WHERE id = ANY ($1::uuid[])
