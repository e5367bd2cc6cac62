-- Every writer locks tasks first, so taking this lock first cannot deadlock with the nodes that are running.
-- Nothing here reads or rewrites a row.
ALTER TABLE a2a.tasks
  ADD COLUMN journal_format smallint NOT NULL DEFAULT 1,
  -- How many nodes the turn has lost in a row, and how many since it last finished an operation.
  -- Strikes are -1 while the current run has finished an operation, so that its loss makes them 0.
  ADD COLUMN losses smallint NOT NULL DEFAULT 0,
  ADD COLUMN strikes smallint NOT NULL DEFAULT 0,
  ADD COLUMN leased_at timestamptz,
  ADD COLUMN last_run interval,
  ADD COLUMN wake_at timestamptz,
  ADD COLUMN parked_since timestamptz,
  ADD COLUMN parked_on text,
  DROP CONSTRAINT tasks_duty_check,
  ADD CONSTRAINT tasks_duty_check CHECK (duty IN ('turn', 'wait', 'cleanup')) NOT VALID;

ALTER TABLE a2a.leases ADD COLUMN journal_format smallint NOT NULL DEFAULT 1;

CREATE TABLE a2a.checkpoints (
  task_id uuid NOT NULL REFERENCES a2a.tasks ON DELETE CASCADE,
  version int NOT NULL,
  format smallint NOT NULL,
  -- The events up to it have been pruned.
  is_base bool NOT NULL DEFAULT false,
  created_at timestamptz NOT NULL DEFAULT now(),
  summary text NOT NULL,
  artifacts text NOT NULL,
  turn text NOT NULL,
  PRIMARY KEY (task_id, version)
);

CREATE INDEX checkpoints_by_age ON a2a.checkpoints (created_at) WHERE NOT is_base;

-- Nodes of 0.1.0 do not look at journal_format, and would replay such a turn wrongly. Theirs is the only claim of a
-- turn that sets cleanup_attempts and leaves leased_at alone, so this passes the row over for them and no one else.
CREATE FUNCTION a2a.skip_row() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END';

CREATE TRIGGER keep_journal_from_first_release BEFORE UPDATE OF cleanup_attempts ON a2a.tasks FOR EACH ROW
WHEN (OLD.duty = 'turn' AND OLD.journal_format > 1 AND NEW.leased_at IS NOT DISTINCT FROM OLD.leased_at)
EXECUTE FUNCTION a2a.skip_row();
