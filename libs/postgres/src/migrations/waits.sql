-- Every writer locks tasks first, so taking this lock first cannot deadlock with the nodes that are running.
-- Nothing here reads or rewrites a row.
ALTER TABLE a2a.tasks
  -- While the duty is "sleep": which of sleep, ask, call and retry it waits for, with commas between.
  ADD COLUMN waits_for text,
  -- The version at which the open question was put.
  ADD COLUMN asked_at int,
  ADD COLUMN open_calls int NOT NULL DEFAULT 0,
  -- For a callee: the task that called it, that task's version then, and whether it shows this one's artifacts.
  ADD COLUMN parent_id uuid,
  ADD COLUMN called_at int,
  ADD COLUMN is_streamed bool,
  DROP CONSTRAINT tasks_duty_check,
  ADD CONSTRAINT tasks_duty_check CHECK (duty IN ('turn', 'wait', 'sleep', 'cleanup')) NOT VALID,
  -- Nodes of 0.1.0 would take an answer for a new turn, and cancel a task without its callees. This refuses both.
  ADD CONSTRAINT tasks_need_a_newer_node CHECK (
    (asked_at IS NULL OR state <> 'TASK_STATE_WORKING') AND (open_calls = 0 OR NOT finished)
  ) NOT VALID;

-- What one task's commit means for others. It only inserts here, so it takes no lock on them.
-- With no ended_at, a callee of the task has news. Otherwise the task's turn ended at that version, with calls open.
-- Rows go within a second, so it has no index, and is vacuumed early to stay small.
CREATE TABLE a2a.notices (
  task_id uuid NOT NULL,
  ended_at int
) WITH (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 1000, vacuum_truncate = false);

CREATE TABLE a2a.memories (
  agent_key text COLLATE "C" NOT NULL,
  context_id text COLLATE "C" NOT NULL,
  -- The id of the last write, and null before the first.
  revision uuid,
  bytes int NOT NULL DEFAULT 0,
  changed_at timestamptz NOT NULL DEFAULT now(),
  PRIMARY KEY (agent_key, context_id)
);

CREATE INDEX memories_by_age ON a2a.memories (changed_at);

CREATE TABLE a2a.memory_values (
  agent_key text COLLATE "C" NOT NULL,
  context_id text COLLATE "C" NOT NULL,
  key text COLLATE "C" NOT NULL,
  value text NOT NULL,
  PRIMARY KEY (agent_key, context_id, key),
  FOREIGN KEY (agent_key, context_id) REFERENCES a2a.memories ON DELETE CASCADE
);
