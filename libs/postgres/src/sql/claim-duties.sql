-- Moves duties to the lease $1, which fences their last holder.
-- A node judges others lost only after it has itself been renewing for half a lease: by then, every node that
-- lived through the same outage has renewed too.
WITH claimant AS (
  SELECT steady_since <= now() - duration / 2 AS may_judge
  FROM a2a.leases
  WHERE id = $1 AND renewed_at >= now() - duration * 0.4
),
abandoned AS (
  SELECT id
  FROM a2a.tasks
  WHERE duty IS NOT NULL AND tenant = ANY ($2::text[]) AND EXISTS (SELECT FROM claimant) AND CASE
    WHEN lease IS NULL THEN duty = 'cleanup'
    WHEN lease = $1 THEN id <> ALL ($4::uuid[])
    ELSE (SELECT may_judge FROM claimant) AND lease NOT IN (SELECT id FROM a2a.leases WHERE renewed_at + duration > now())
  END
  LIMIT $5
  FOR NO KEY UPDATE SKIP LOCKED
),
queued AS (
  SELECT id
  FROM a2a.tasks
  WHERE duty = 'turn' AND lease IS NULL AND tenant = ANY ($2::text[]) AND EXISTS (SELECT FROM claimant)
  ORDER BY duty_since
  LIMIT $3
  FOR NO KEY UPDATE SKIP LOCKED
)
UPDATE a2a.tasks t
SET lease = $1, cleanup_attempts = t.cleanup_attempts + (t.duty = 'cleanup')::int
FROM (SELECT id, false AS queued FROM abandoned UNION ALL SELECT id, true FROM queued) claimed
WHERE t.id = claimed.id
RETURNING t.id AS "taskId", t.tenant, t.version, t.duty, claimed.queued, t.cleanup_attempts AS "cleanupAttempts"
