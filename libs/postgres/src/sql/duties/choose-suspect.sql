-- The likeliest culprit first, so that the others need not go through its next death.
SELECT id, bytes, 0 AS rank
FROM a2a.tasks
WHERE duty = 'wait' AND losses >= 2 AND tenant = ANY ($2::text[]) AND journal_format <= $3
ORDER BY losses DESC
LIMIT $5
FOR NO KEY UPDATE SKIP LOCKED
