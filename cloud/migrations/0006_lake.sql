-- The lake's builds of the last 30 days, with their checks, and the marts as last published.

CREATE TABLE lake_runs (
  id uuid PRIMARY KEY,
  started_at timestamptz NOT NULL DEFAULT now(),
  finished_at timestamptz,
  state text NOT NULL DEFAULT 'running',
  objects bigint,
  records bigint,
  error text
);
CREATE INDEX ON lake_runs (started_at, id);

CREATE TABLE lake_checks (
  run_id uuid REFERENCES lake_runs ON DELETE CASCADE,
  name text,
  subject text,
  failures bigint NOT NULL,
  detail text,
  PRIMARY KEY (run_id, name, subject)
);

CREATE TABLE lake_marts (
  name text PRIMARY KEY,
  owner text NOT NULL,
  freshness_minutes integer NOT NULL,
  row_count bigint NOT NULL,
  published_at timestamptz NOT NULL
);

CREATE VIEW api.lake_runs AS
SELECT id, started_at, finished_at, state, objects, records, error FROM lake_runs;

CREATE VIEW api.lake_checks AS
SELECT run_id, started_at, name, subject, failures = 0 AS passed, failures, detail
FROM lake_checks JOIN lake_runs ON id = run_id;

CREATE VIEW api.lake_marts AS
SELECT name, owner, row_count, published_at, freshness_minutes,
       CASE WHEN now() - published_at > make_interval(mins => freshness_minutes)
            THEN 'stale' ELSE 'fresh' END AS freshness
FROM lake_marts;

-- Alerts of one type and subject count as one, until the marts are next published.
CREATE FUNCTION raise_lake_alert(type text, subject text, summary text, details jsonb)
RETURNS void LANGUAGE sql AS $$
  SELECT raise_alert(type, subject, coalesce(extract(epoch FROM max(published_at)), 0)::text,
                     summary, details)
  FROM lake_marts
$$;

-- The caller holds the lake's lock, so any other build that seems to be running was killed.
CREATE FUNCTION start_lake_run(run uuid) RETURNS void LANGUAGE sql AS $$
  DELETE FROM lake_runs WHERE started_at < now() - interval '30 days';
  UPDATE lake_runs SET state = 'interrupted' WHERE state = 'running';
  INSERT INTO lake_runs (id) VALUES (run);
$$;

-- `outcome` is the Outcome of cloud/lake/waybill_lake/job.py.
CREATE FUNCTION finish_lake_run(run uuid, outcome jsonb) RETURNS void LANGUAGE sql AS $$
  INSERT INTO lake_runs (id) VALUES (run) ON CONFLICT DO NOTHING;
  INSERT INTO lake_checks
  SELECT run, name, subject, failures, detail
  FROM jsonb_populate_recordset(NULL::lake_checks, outcome -> 'checks');

  UPDATE lake_runs
  SET finished_at = now(), error = outcome ->> 'error',
      objects = (outcome ->> 'objects')::bigint, records = (outcome ->> 'records')::bigint,
      state = CASE WHEN outcome ->> 'error' IS NOT NULL THEN 'error'
                   WHEN outcome -> 'marts' = '[]' THEN 'failed'
                   WHEN EXISTS (SELECT FROM lake_checks WHERE run_id = run AND failures > 0)
                   THEN 'accepted' ELSE 'passed' END
  WHERE id = run;

  SELECT raise_lake_alert('lake_check_failed', name || ' of ' || subject,
                          format('The lake''s check %s of %s failed: %s', name, subject, detail),
                          jsonb_build_object('run_id', run, 'failures', failures))
  FROM lake_checks WHERE run_id = run AND failures > 0 AND outcome -> 'marts' = '[]';
  SELECT raise_lake_alert('lake_build_failed', 'lake', 'The lake build failed: ' || error,
                          jsonb_build_object('run_id', run))
  FROM lake_runs WHERE id = run AND error IS NOT NULL;

  INSERT INTO lake_marts
  SELECT name, owner, freshness_minutes, row_count, now()
  FROM jsonb_populate_recordset(NULL::lake_marts, outcome -> 'marts')
  ON CONFLICT (name) DO UPDATE
  SET owner = excluded.owner, freshness_minutes = excluded.freshness_minutes,
      row_count = excluded.row_count, published_at = excluded.published_at;
$$;

-- Whether the marts were published since then. If not, it alerts.
CREATE FUNCTION lake_met_deadline(since timestamptz) RETURNS boolean LANGUAGE sql AS $$
  SELECT raise_lake_alert('lake_deadline_missed', 'lake', 'The lake build missed its deadline',
                          jsonb_build_object('due_since', since))
  WHERE NOT EXISTS (SELECT FROM lake_marts WHERE published_at >= since);
  SELECT EXISTS (SELECT FROM lake_marts WHERE published_at >= since);
$$;
