-- Hops through an index from one agent's key to the next, where DISTINCT would read all of it.
WITH RECURSIVE agent_keys AS (
  SELECT min(tenant) AS tenant FROM a2a.tasks WHERE NOT hidden
  UNION ALL
  SELECT (SELECT min(tenant) FROM a2a.tasks WHERE NOT hidden AND tenant > previous.tenant)
  FROM agent_keys previous
  WHERE previous.tenant IS NOT NULL
)
SELECT tenant AS "agentKey" FROM agent_keys WHERE tenant IS NOT NULL
