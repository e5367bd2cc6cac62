-- Merges one short range of tasks_by_state for each agent and state, so no further index burdens the write path.
SELECT t.*
FROM unnest($1::text[]) AS wanted_agent, unnest($2::text[]) AS wanted_state, LATERAL (
  SELECT *
  FROM a2a.tasks
  WHERE NOT hidden AND tenant = wanted_agent AND state = wanted_state
    AND ($3::timestamptz IS NULL OR (status_at, id) < ($3, $4::uuid))
  ORDER BY status_at DESC, id DESC
  LIMIT $5
) t
ORDER BY t.status_at DESC, t.id DESC
LIMIT $5
