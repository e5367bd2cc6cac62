-- One short range of tasks_ready for each agent, however long the queue.
SELECT t.*
FROM unnest($2::text[]) AS served, LATERAL (
  SELECT id, bytes, duty_since AS rank
  FROM a2a.tasks
  WHERE duty = 'turn' AND lease IS NULL AND tenant = served AND journal_format <= $3
  ORDER BY duty_since
  LIMIT $5
  FOR NO KEY UPDATE SKIP LOCKED
) t
