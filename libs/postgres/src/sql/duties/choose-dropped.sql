-- $6 are the tasks that the claimant is working on. It judges other nodes lost as release-orphans.sql does.
SELECT *
FROM (
  SELECT id, bytes, 0 AS rank
  FROM a2a.tasks
  WHERE lease = $1 AND duty IS NOT NULL AND id <> ALL ($6::uuid[]) AND journal_format <= $3
  LIMIT $5
  FOR NO KEY UPDATE SKIP LOCKED
) own
UNION ALL
SELECT *
FROM (
  SELECT id, bytes, 0
  FROM a2a.tasks
  WHERE duty = 'cleanup' AND tenant = ANY ($2::text[]) AND (
    lease IS NULL OR (
      lease NOT IN (SELECT id FROM a2a.leases WHERE renewed_at + duration > now())
      AND EXISTS (SELECT FROM a2a.leases WHERE id = $1 AND steady_since <= now() - duration / 2)
    )
  )
  LIMIT $5
  FOR NO KEY UPDATE SKIP LOCKED
) cleanups
