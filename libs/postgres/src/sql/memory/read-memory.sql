SELECT m.revision, m.bytes, v.value
FROM a2a.memories m
LEFT JOIN a2a.memory_values v ON (v.agent_key, v.context_id, v.key) = ($1, $2, $3)
WHERE m.agent_key = $1 AND m.context_id = $2
