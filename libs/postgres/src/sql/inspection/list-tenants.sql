-- Hops through an index from one tenant to the next, where DISTINCT would read all of it.
WITH RECURSIVE tenants AS (
  SELECT min(tenant) AS tenant FROM a2a.tasks WHERE NOT hidden
  UNION ALL
  SELECT (SELECT min(tenant) FROM a2a.tasks WHERE NOT hidden AND tenant > previous.tenant)
  FROM tenants previous
  WHERE previous.tenant IS NOT NULL
)
SELECT tenant FROM tenants WHERE tenant IS NOT NULL
