-- Each count stops at $1.
SELECT
  (SELECT count(*)::int FROM (SELECT FROM a2a.tasks WHERE duty = 'turn' AND lease IS NULL LIMIT $1) t) AS "queuedTurns",
  (SELECT count(*)::int FROM (SELECT FROM a2a.tasks WHERE duty = 'sleep' LIMIT $1) t) AS "waitingTurns",
  (SELECT count(*)::int FROM (SELECT FROM a2a.tasks WHERE parked_since IS NOT NULL AND NOT finished LIMIT $1) t) AS "parkedTurns",
  (SELECT count(*)::int FROM (SELECT FROM a2a.push_configs WHERE due_at IS NOT NULL LIMIT $1) c) AS "waitingWebhooks",
  (SELECT count(*)::int FROM (SELECT FROM a2a.push_configs WHERE dead_at IS NOT NULL LIMIT $1) c) AS "deadLetters"
