SELECT first, lines, CASE WHEN $2::bool THEN notes END AS notes FROM a2a.task_events WHERE task_id = $1 ORDER BY last
