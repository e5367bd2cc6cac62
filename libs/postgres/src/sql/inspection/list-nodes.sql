-- Every living node, and the $1 that were lost last. Each has its count of turns, and its $2 oldest.
WITH nodes AS (
  (SELECT id, renewed_at, false AS lost FROM a2a.leases WHERE renewed_at + duration > now())
  UNION ALL
  (SELECT id, renewed_at, true FROM a2a.leases WHERE renewed_at + duration <= now() ORDER BY renewed_at DESC LIMIT $1)
),
turns AS (
  SELECT lease, count(*)::int AS count, (array_agg(id::text ORDER BY duty_since))[:$2] AS oldest
  FROM a2a.tasks
  WHERE duty = 'turn' AND lease IS NOT NULL
  GROUP BY lease
)
SELECT n.id, CASE WHEN n.lost THEN 'lost' WHEN (r.report ->> 'draining')::bool THEN 'draining' ELSE 'live' END AS state,
  r.started_at AS "startedAt", n.renewed_at AS "seenAt", r.report,
  coalesce(t.count, 0) AS turns, coalesce(t.oldest, '{}') AS "oldestTurns"
FROM nodes n
LEFT JOIN a2a.node_reports r ON r.lease = n.id
LEFT JOIN turns t ON t.lease = n.id
ORDER BY n.lost, n.id
