-- Skips what another node is deleting, which has done the same work.
DELETE FROM a2a.notices
WHERE ctid = ANY (ARRAY(
  SELECT ctid FROM a2a.notices WHERE (task_id, ended_at) IN (SELECT * FROM unnest($1::uuid[], $2::int[])) FOR UPDATE SKIP LOCKED
))
