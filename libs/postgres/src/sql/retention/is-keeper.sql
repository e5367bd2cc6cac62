SELECT min(id) = $1 AS "isKeeper" FROM a2a.leases WHERE renewed_at + duration > now()
