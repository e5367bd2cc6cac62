CREATE TABLE a2a.tasks (
  id uuid PRIMARY KEY,
  status_at timestamptz NOT NULL,
  duty_since timestamptz NOT NULL,
  version int NOT NULL,
  cleanup_attempts int NOT NULL DEFAULT 0,
  bytes int NOT NULL DEFAULT 0,
  message_bytes int NOT NULL DEFAULT 0,
  hidden bool NOT NULL,
  push_due bool NOT NULL DEFAULT false,
  finished bool NOT NULL GENERATED ALWAYS AS (
    state IN ('TASK_STATE_COMPLETED', 'TASK_STATE_FAILED', 'TASK_STATE_CANCELED', 'TASK_STATE_REJECTED')
  ) STORED,
  -- The log has been replaced by one snapshot.
  pruned bool NOT NULL DEFAULT false,
  tenant text COLLATE "C" NOT NULL,
  owner text COLLATE "C" NOT NULL,
  context_id text COLLATE "C" NOT NULL,
  state text COLLATE "C" NOT NULL,
  duty text COLLATE "C" CHECK (duty IN ('turn', 'cleanup')),
  lease text COLLATE "C",
  traceparent text NOT NULL DEFAULT '',
  -- On this row, whose lock every writer takes, so that the limit on configs is exact and no event is missed.
  push_config_ids text[] NOT NULL DEFAULT '{}'
) WITH (fillfactor = 85); -- An append changes only numbers, so with room on the page it touches no index.

CREATE INDEX tasks_by_owner ON a2a.tasks (tenant, owner, status_at, id) WHERE NOT hidden;
CREATE INDEX tasks_by_context ON a2a.tasks (context_id) WHERE NOT hidden;
CREATE INDEX tasks_with_duty ON a2a.tasks (duty_since) WHERE duty IS NOT NULL;
CREATE INDEX tasks_finished ON a2a.tasks (pruned, hidden, status_at) WHERE finished;
CREATE INDEX tasks_with_push_due ON a2a.tasks (id) WHERE push_due AND NOT hidden;

-- A claim outlives the tasks of its context.
CREATE TABLE a2a.contexts (
  tenant text COLLATE "C" NOT NULL,
  id text COLLATE "C" NOT NULL,
  owner text COLLATE "C" NOT NULL,
  PRIMARY KEY (tenant, id)
);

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
  caller text NOT NULL,
  caller_key text COLLATE "C" NOT NULL,
  receiver text COLLATE "C" NOT NULL,
  delivered int NOT NULL,
  task_version int NOT NULL DEFAULT 0,
  range_end int,
  failures int NOT NULL DEFAULT 0,
  last_error text,
  due_at timestamptz,
  dead_at timestamptz,
  lease text COLLATE "C",
  claim uuid,
  PRIMARY KEY (task_id, id)
);

CREATE INDEX push_configs_due ON a2a.push_configs (due_at) WHERE due_at IS NOT NULL;
CREATE INDEX push_configs_dead ON a2a.push_configs (dead_at) WHERE dead_at IS NOT NULL;
