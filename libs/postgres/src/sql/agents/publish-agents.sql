-- In order of key, so that two nodes which publish the same agents cannot deadlock.
INSERT INTO a2a.agents (key, digest, profile, published_at)
SELECT *, now() FROM unnest($1::text[], $2::text[], $3::text[]) ORDER BY 1
ON CONFLICT (key) DO UPDATE SET digest = excluded.digest, profile = excluded.profile, published_at = now()
