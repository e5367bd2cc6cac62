-- $1 are the digests of the profiles that the reader has already.
SELECT key, digest, CASE WHEN digest <> ALL ($1::text[]) THEN profile END AS profile,
  (extract(epoch FROM now() - published_at) * 1000)::float8 AS "ageMs"
FROM a2a.agents
WHERE published_at >= now() - interval '1 day'
