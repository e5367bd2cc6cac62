-- At most $3 rows, and none that begins past $4 bytes. octet_length does not fetch a large value.
SELECT first, lines, written_by AS node, written_at AS at, bytes_through >= $4 AS "isFull"
FROM (
  SELECT *, sum(octet_length(lines)) OVER (ORDER BY last) AS bytes_through
  FROM (
    SELECT first, last, lines, written_by, written_at
    FROM a2a.task_events
    WHERE task_id = $1 AND last > $2
    ORDER BY last
    LIMIT $3
  ) next_rows
) sized
WHERE bytes_through - octet_length(lines) < $4
ORDER BY last
