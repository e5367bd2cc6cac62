-- Every writer locks tasks first, so taking this lock first cannot deadlock with the nodes that are running.
LOCK a2a.tasks IN EXCLUSIVE MODE;

-- With the owner in it, a search for one caller's tasks in one state reads no other caller's rows.
CREATE INDEX tasks_by_state ON a2a.tasks (tenant, state, status_at, id, owner) WHERE NOT hidden;

-- Both are null in rows from before this migration.
ALTER TABLE a2a.task_events ADD COLUMN written_by text COLLATE "C", ADD COLUMN written_at timestamptz;

-- It goes with the task's log, and like the log has no foreign key.
CREATE TABLE a2a.webhook_attempts (
  task_id uuid NOT NULL,
  at timestamptz NOT NULL,
  node text COLLATE "C" NOT NULL,
  config_id text COLLATE "C" NOT NULL,
  outcome text COLLATE "C" NOT NULL CHECK (outcome IN ('accepted', 'failed', 'paused')),
  error text
);

CREATE INDEX webhook_attempts_by_task ON a2a.webhook_attempts (task_id, (outcome = 'accepted'), at);

CREATE TABLE a2a.node_reports (
  lease text COLLATE "C" PRIMARY KEY REFERENCES a2a.leases ON DELETE CASCADE,
  started_at timestamptz NOT NULL,
  report json NOT NULL
);
