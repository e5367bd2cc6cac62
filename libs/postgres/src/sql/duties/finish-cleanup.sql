UPDATE a2a.tasks SET duty = NULL, lease = NULL WHERE id = $1 AND duty = 'cleanup'
