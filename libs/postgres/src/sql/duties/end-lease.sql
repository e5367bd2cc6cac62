DELETE FROM a2a.leases WHERE id = $1
