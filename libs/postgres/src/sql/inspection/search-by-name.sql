-- For a caller or a context. It is planned with its values, so null filters fall away.
SELECT t.*
FROM unnest($1::text[]) AS wanted_agent, LATERAL (
  SELECT *
  FROM a2a.tasks
  WHERE tenant = wanted_agent
    AND ($2::text IS NULL OR state = $2)
    AND ($3::timestamptz IS NULL OR (status_at, id) < ($3, $4::uuid))
    AND ($6::text IS NULL OR owner = $6)
    AND ($7::text IS NULL OR context_id = $7)
    AND NOT hidden
  ORDER BY status_at DESC, id DESC
  LIMIT $5
) t
ORDER BY t.status_at DESC, t.id DESC
LIMIT $5
