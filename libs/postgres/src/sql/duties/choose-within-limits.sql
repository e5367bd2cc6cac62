-- The turns of one agent that fit its limits: $6 for a context, $7 for a caller and $8 in all, in order of arrival.
-- It runs under a lock for that agent, taken before its snapshot, so that two nodes cannot both fill the same place.
-- The turn of a lost node keeps its place, or the next would overtake it.
WITH running AS (
  SELECT context_id, owner FROM a2a.tasks WHERE lease IS NOT NULL AND duty = 'turn' AND tenant = $2[1]
  UNION ALL
  SELECT context_id, owner FROM a2a.tasks WHERE duty = 'wait' AND tenant = $2[1] AND parked_since IS NULL
),
contexts AS (
  SELECT context_id, count(*) AS taken FROM running GROUP BY 1
),
callers AS (
  SELECT owner, count(*) AS taken FROM running GROUP BY 1
),
room AS (
  SELECT greatest($8 - count(*), 0) AS places FROM running
),
next AS (
  SELECT *
  FROM (
    (
      SELECT id, duty_since, context_id, owner, journal_format
      FROM a2a.tasks
      WHERE duty = 'turn' AND lease IS NULL AND tenant = $2[1]
        AND context_id NOT IN (SELECT context_id FROM contexts WHERE taken >= $6)
        AND owner NOT IN (SELECT owner FROM callers WHERE taken >= $7)
      ORDER BY duty_since
      LIMIT 1000
    )
    UNION ALL
    (
      SELECT id, duty_since, context_id, owner, journal_format
      FROM a2a.tasks
      WHERE duty = 'sleep' AND tenant = $2[1] AND wake_at <= now()
        AND context_id NOT IN (SELECT context_id FROM contexts WHERE taken >= $6)
        AND owner NOT IN (SELECT owner FROM callers WHERE taken >= $7)
      ORDER BY wake_at
      LIMIT 1000
    )
  ) waiting
  WHERE (SELECT places FROM room) > 0 AND journal_format <= $3
),
fit_context AS (
  SELECT n.*, coalesce(taken, 0) + row_number() OVER (PARTITION BY context_id ORDER BY duty_since, id) <= $6 AS fits
  FROM next n
  LEFT JOIN contexts USING (context_id)
),
fit_caller AS (
  SELECT id, duty_since, coalesce(taken, 0) + row_number() OVER (PARTITION BY owner ORDER BY duty_since, id) <= $7 AS fits
  FROM fit_context
  LEFT JOIN callers USING (owner)
  WHERE fits
)
-- Waiting for a lock, where other claims skip it, keeps the order. Commits take theirs in order of id too.
SELECT id, bytes, duty_since AS rank
FROM a2a.tasks
WHERE id = ANY (ARRAY(SELECT id FROM fit_caller WHERE fits ORDER BY duty_since, id LIMIT least($5, (SELECT places FROM room))))
  AND lease IS NULL AND duty IN ('turn', 'sleep')
ORDER BY id
FOR NO KEY UPDATE
