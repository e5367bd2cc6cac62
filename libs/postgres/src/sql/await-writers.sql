-- Returns once no commit in progress holds these tasks. The order is that of commit-writes.
SELECT id FROM a2a.tasks WHERE id = ANY ($1::uuid[]) ORDER BY id FOR SHARE
