-- A pause in a node's renewals may have been an outage for every node, so it starts its steady time again.
WITH renewed AS (
  INSERT INTO a2a.leases AS l (id, renewed_at, steady_since, duration, journal_format)
  VALUES ($1, now(), now(), $2 * interval '1 millisecond', $4)
  ON CONFLICT (id) DO UPDATE
  SET renewed_at = now(),
    steady_since = CASE WHEN now() - l.renewed_at > l.duration * 0.4 THEN now() ELSE l.steady_since END
  RETURNING id
),
reported AS (
  INSERT INTO a2a.node_reports (lease, started_at, report)
  SELECT id, now(), $3 FROM renewed WHERE $3::json IS NOT NULL
  ON CONFLICT (lease) DO UPDATE SET report = excluded.report
)
SELECT (extract(epoch FROM clock_timestamp()) * 1000)::float8 AS time
