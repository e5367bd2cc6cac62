-- Gives nothing if another reservation committed after this statement began. Asking again then finds it.
WITH reserved AS (
  INSERT INTO a2a.contexts (tenant, id, owner) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING RETURNING owner
)
SELECT owner FROM reserved
UNION ALL
SELECT owner FROM a2a.contexts WHERE tenant = $1 AND id = $2
