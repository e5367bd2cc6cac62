SELECT * FROM a2a.tasks WHERE id = $1
