-- One short range of tasks_asleep for each agent, however many sleep.
SELECT t.*
FROM unnest($2::text[]) AS served, LATERAL (
  SELECT id, bytes, wake_at AS rank
  FROM a2a.tasks
  WHERE duty = 'sleep' AND tenant = served AND wake_at <= now() AND journal_format <= $3
  ORDER BY wake_at
  LIMIT $5
  FOR NO KEY UPDATE SKIP LOCKED
) t
