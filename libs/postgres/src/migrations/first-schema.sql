CREATE TABLE a2a.tasks (
  id uuid PRIMARY KEY,
  status_at timestamptz NOT NULL,
  duty_since timestamptz NOT NULL,
  version int NOT NULL,
  cleanup_attempts int NOT NULL DEFAULT 0,
  hidden bool NOT NULL,
  tenant text COLLATE "C" NOT NULL,
  owner text COLLATE "C" NOT NULL,
  context_id text COLLATE "C" NOT NULL,
  state text COLLATE "C" NOT NULL,
  duty text COLLATE "C" CHECK (duty IN ('turn', 'cleanup')),
  lease text COLLATE "C"
) WITH (fillfactor = 85); -- An append changes only the version, so with room on the page it touches no index.

CREATE INDEX tasks_by_owner ON a2a.tasks (tenant, owner, status_at, id) WHERE NOT hidden;
CREATE INDEX tasks_by_context ON a2a.tasks (context_id) WHERE NOT hidden;
CREATE INDEX tasks_with_duty ON a2a.tasks (duty_since) WHERE duty IS NOT NULL;

-- One row holds the events first to last, a line of JSON each. It has no foreign key, which would cost a query per row.
CREATE TABLE a2a.task_events (
  task_id uuid NOT NULL,
  first int NOT NULL,
  last int NOT NULL,
  write_id uuid NOT NULL,
  artifacts_only bool NOT NULL,
  lines text NOT NULL,
  notes text,
  PRIMARY KEY (task_id, last)
);

CREATE TABLE a2a.receipts (
  digest bytea PRIMARY KEY,
  task_id uuid NOT NULL,
  expires_at timestamptz NOT NULL
);

CREATE INDEX receipts_by_expiry ON a2a.receipts (expires_at);

CREATE TABLE a2a.leases (
  id text COLLATE "C" PRIMARY KEY,
  renewed_at timestamptz NOT NULL,
  steady_since timestamptz NOT NULL,
  duration interval NOT NULL
);

CREATE TABLE a2a.push_configs (
  task_id uuid NOT NULL REFERENCES a2a.tasks ON DELETE CASCADE,
  id text COLLATE "C" NOT NULL,
  sealed bytea NOT NULL,
  PRIMARY KEY (task_id, id)
);
