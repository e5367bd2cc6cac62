-- Includes tasks that are still hidden: a turn that hangs before its first emit is worth finding.
SELECT *
FROM a2a.tasks
WHERE duty = 'turn' AND lease = $8
  AND ($1::text IS NULL OR split_part(tenant, '/', 1) = $1)
  AND ($9::text IS NULL OR split_part(tenant, '/', 2) = $9)
  AND ($2::text IS NULL OR state = $2)
  AND ($3::timestamptz IS NULL OR (status_at, id) < ($3, $4::uuid))
  AND ($6::text IS NULL OR owner = $6)
  AND ($7::text IS NULL OR context_id = $7)
ORDER BY status_at DESC, id DESC
LIMIT $5
