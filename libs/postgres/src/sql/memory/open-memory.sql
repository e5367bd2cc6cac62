-- Before its first write, so that there is a row to lock.
INSERT INTO a2a.memories (agent_key, context_id) VALUES ($1, $2) ON CONFLICT DO NOTHING
