-- The named agents of the cluster, so that a node can answer for those that it does not run.
-- The key is what the column tenant of a2a.tasks holds for the agent's tasks: "tenant/name".
CREATE TABLE a2a.agents (
  key text COLLATE "C" PRIMARY KEY,
  digest text COLLATE "C" NOT NULL,
  profile text NOT NULL,
  published_at timestamptz NOT NULL
);
