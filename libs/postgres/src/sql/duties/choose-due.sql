-- A node may have other code than the one that parked a turn, so it tries each that was last tried before it started.
SELECT t.*
FROM unnest($2::text[]) AS served, LATERAL (
  SELECT id, bytes, wake_at AS rank
  FROM a2a.tasks
  WHERE duty = 'wait' AND tenant = served AND wake_at <= now() AND journal_format <= $3
  ORDER BY wake_at
  LIMIT $5
  FOR NO KEY UPDATE SKIP LOCKED
) t
UNION ALL
SELECT *
FROM (
  SELECT id, bytes, wake_at
  FROM a2a.tasks
  WHERE parked_since IS NOT NULL AND leased_at < (SELECT started_at FROM a2a.node_reports WHERE lease = $1)
    AND duty = 'wait' AND losses < 2 AND tenant = ANY ($2::text[]) AND journal_format <= $3
  LIMIT $5
  FOR NO KEY UPDATE SKIP LOCKED
) parked
