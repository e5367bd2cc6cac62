-- Taking a delivery from a node that is only slow costs at most a repeated request, so an expired lease is enough.
WITH due AS (
  SELECT c.task_id, c.id, t.tenant, t.owner, t.context_id, t.traceparent
  FROM a2a.push_configs c
  JOIN a2a.tasks t ON t.id = c.task_id
  WHERE c.due_at <= now() AND NOT t.hidden AND t.tenant = ANY ($2::text[])
    AND c.receiver <> ALL ($5::text[]) AND c.caller_key <> ALL ($6::text[])
    AND CASE
      WHEN c.lease IS NULL THEN true
      WHEN c.lease = $1 THEN c.claim <> ALL ($4::uuid[])
      ELSE c.lease NOT IN (SELECT id FROM a2a.leases WHERE renewed_at + duration > now())
    END
  ORDER BY c.due_at
  LIMIT $3
  FOR NO KEY UPDATE OF c SKIP LOCKED
)
UPDATE a2a.push_configs c
SET lease = $1, claim = gen_random_uuid()
FROM due
WHERE c.task_id = due.task_id AND c.id = due.id
RETURNING c.claim, c.id AS "configId", c.caller::json, c.receiver, c.delivered, c.range_end AS "rangeEnd", c.failures,
  due.traceparent,
  json_build_object('id', c.task_id, 'agentKey', due.tenant, 'owner', due.owner, 'contextId', due.context_id) AS task
