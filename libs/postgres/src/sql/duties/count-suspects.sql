SELECT count(*)::int AS count FROM a2a.tasks WHERE duty = 'wait' AND losses >= 2 AND losses = $1
