SELECT parked_on AS divergence, count(*)::int AS turns
FROM a2a.tasks
WHERE parked_since IS NOT NULL AND NOT finished
GROUP BY parked_on
ORDER BY turns DESC
LIMIT $1
