SELECT (SELECT count(*)::int FROM a2a.push_configs WHERE due_at IS NOT NULL) AS waiting,
  (SELECT count(*)::int FROM a2a.push_configs WHERE dead_at IS NOT NULL) AS dead
