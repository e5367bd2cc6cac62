-- Small batches that skip locked rows, so that live commits never wait for this. A lease with no row counts as expired.
WITH leases AS (
  DELETE FROM a2a.leases
  WHERE id IN (SELECT id FROM a2a.leases WHERE renewed_at + duration < now() - interval '1 day' FOR UPDATE SKIP LOCKED)
),
agents AS (
  DELETE FROM a2a.agents
  WHERE key IN (SELECT key FROM a2a.agents WHERE published_at < now() - interval '1 day' FOR UPDATE SKIP LOCKED)
),
receipts AS (
  DELETE FROM a2a.receipts
  WHERE digest = ANY (ARRAY(SELECT digest FROM a2a.receipts WHERE expires_at < now() LIMIT $1 FOR UPDATE SKIP LOCKED))
  RETURNING digest
)
SELECT count(*)::int AS count FROM receipts
