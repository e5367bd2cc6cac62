SELECT task_id AS "taskId" FROM a2a.receipts WHERE digest = decode($1, 'hex') AND expires_at >= now()
