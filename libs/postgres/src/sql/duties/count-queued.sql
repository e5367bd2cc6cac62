SELECT count(*)::int AS count FROM (SELECT FROM a2a.tasks WHERE duty = 'turn' AND lease IS NULL LIMIT $1) queued
