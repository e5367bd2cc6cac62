-- Small batches that skip locked rows, so that live commits never wait for this. A lease with no row counts as expired.
WITH leases AS (
  DELETE FROM a2a.leases
  WHERE id IN (SELECT id FROM a2a.leases WHERE renewed_at + duration < now() - interval '1 day' FOR UPDATE SKIP LOCKED)
),
agents AS (
  DELETE FROM a2a.agents
  WHERE key IN (SELECT key FROM a2a.agents WHERE published_at < now() - interval '1 day' FOR UPDATE SKIP LOCKED)
),
-- Those of a task that has been deleted.
notices AS (
  DELETE FROM a2a.notices
  WHERE ctid = ANY (ARRAY(
    SELECT ctid FROM a2a.notices n WHERE (SELECT id FROM a2a.tasks WHERE id = n.task_id) IS NULL FOR UPDATE SKIP LOCKED
  ))
),
receipts AS (
  DELETE FROM a2a.receipts
  WHERE digest = ANY (ARRAY(SELECT digest FROM a2a.receipts WHERE expires_at < now() LIMIT $1 FOR UPDATE SKIP LOCKED))
  RETURNING digest
)
SELECT count(*)::int AS count FROM receipts
