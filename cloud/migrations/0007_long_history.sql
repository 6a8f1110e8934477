-- What is asked every few seconds costs the same however long the history is.

-- The ledger -------------------------------------------------------------------------------------

-- Nearly all runs end with every record delivered. Their sum is kept, so that totals read only the
-- others. Unlike the counts, this column seldom changes, so indexing it leaves updates on one page.
ALTER TABLE ledger ADD settled boolean GENERATED ALWAYS AS (
  closed_at IS NOT NULL AND (delivered, buffered, evicted, unaccounted) = (accepted, 0, 0, 0)) STORED;
CREATE INDEX ON ledger (gateway_id) WHERE NOT settled;
CREATE INDEX ON ledger (gateway_id, first_seen_at);

CREATE TABLE settled_records (
  gateway_id text PRIMARY KEY,
  records numeric NOT NULL
);
INSERT INTO settled_records SELECT gateway_id, sum(accepted) FROM ledger WHERE settled GROUP BY 1;

-- Rows are locked in one order and in one statement, so that two writers cannot deadlock.
CREATE FUNCTION sum_settled_runs() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
  changes settled_records[];
BEGIN
  IF TG_OP <> 'DELETE' THEN
    changes := ARRAY(SELECT (gateway_id, accepted)::settled_records FROM new_runs WHERE settled);
  END IF;
  IF TG_OP <> 'INSERT' THEN
    changes := changes
               || ARRAY(SELECT (gateway_id, -accepted)::settled_records FROM old_runs WHERE settled);
  END IF;
  IF cardinality(changes) > 0 THEN
    INSERT INTO settled_records AS s
    SELECT gateway_id, sum(records) FROM unnest(changes)
    GROUP BY 1 HAVING sum(records) <> 0 ORDER BY 1
    ON CONFLICT (gateway_id) DO UPDATE SET records = s.records + excluded.records;
  END IF;
  RETURN NULL;
END $$;

CREATE TRIGGER runs_added AFTER INSERT ON ledger REFERENCING NEW TABLE new_runs
EXECUTE FUNCTION sum_settled_runs();
CREATE TRIGGER runs_changed AFTER UPDATE ON ledger REFERENCING OLD TABLE old_runs NEW TABLE new_runs
EXECUTE FUNCTION sum_settled_runs();
CREATE TRIGGER runs_deleted AFTER DELETE ON ledger REFERENCING OLD TABLE old_runs
EXECUTE FUNCTION sum_settled_runs();

-- A buffer knows a run until it is closed and empty. One that misses a roll call before that has
-- vanished. Only a roll call with a younger run counts, since an old manifest can arrive late.
CREATE OR REPLACE VIEW ledger_runs AS
SELECT gateway_id, run, source, predecessor, accepted, closed_at, raw_copies_evicted,
       first_seen_at, last_seen_at, last_roll_call_at,
       delivered_ranges, evicted_ranges, damaged_ranges, released_ranges,
       delivered, buffered, evicted, unaccounted,
       (closed_at IS NULL OR buffered > 0)
       AND EXISTS (SELECT FROM ledger younger
                   WHERE younger.gateway_id = l.gateway_id
                     AND younger.first_seen_at > l.first_seen_at
                     AND younger.last_roll_call_at > l.last_seen_at) AS vanished,
       settled
FROM ledger l;

-- Has the same sums as api.ledger, with one row for all of a gateway's settled runs.
CREATE VIEW ledger_summary AS
SELECT gateway_id, accepted, delivered,
       CASE WHEN vanished THEN 0 ELSE buffered END AS buffered,
       evicted,
       unaccounted + CASE WHEN vanished THEN buffered ELSE 0 END AS unaccounted,
       vanished, last_seen_at
FROM ledger_runs WHERE NOT settled
UNION ALL
SELECT gateway_id, records, records, 0, 0, 0, false, NULL FROM settled_records;

CREATE OR REPLACE VIEW api.gateways AS
SELECT g.name AS gateway_id, g.vehicles, g.feeds, g.enrolled_at, g.revoked_at,
       c.last_contact_at, c.backlog_bytes,
       coalesce(c.shipments, 0) AS shipments, coalesce(c.bytes_received, 0) AS bytes_received,
       c.notice, c.notice_at,
       coalesce(l.accepted, 0) AS accepted, coalesce(l.delivered, 0) AS delivered,
       coalesce(l.buffered, 0) AS buffered, coalesce(l.evicted, 0) AS evicted,
       coalesce(l.unaccounted, 0) AS unaccounted
FROM gateways g
LEFT JOIN gateway_contacts c ON c.gateway_id = g.name
LEFT JOIN LATERAL (SELECT sum(accepted) AS accepted, sum(delivered) AS delivered,
                          sum(buffered) AS buffered, sum(evicted) AS evicted,
                          sum(unaccounted) AS unaccounted
                   FROM ledger_summary WHERE gateway_id = g.name) l ON true;

-- Dead letters -----------------------------------------------------------------------------------

CREATE INDEX ON dead_letters (received_at, id) WHERE replayed_at IS NULL;
CREATE INDEX ON dead_letters (gateway_id, received_at, id);

-- Windows ----------------------------------------------------------------------------------------

-- Retention takes the windows of one instant at a time.
CREATE INDEX ON transit_windows (window_start);

-- Line statuses ----------------------------------------------------------------------------------

-- Each line's latest poll.
CREATE TABLE line_polls (
  source text,
  line_id text COLLATE "C",
  accepted_at timestamptz NOT NULL,
  PRIMARY KEY (source, line_id)
) WITH (fillfactor = 50);
INSERT INTO line_polls SELECT source, line_id, max(accepted_at) FROM line_statuses GROUP BY 1, 2;

CREATE FUNCTION note_line_polls() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
  INSERT INTO line_polls AS p
  SELECT source, line_id, max(accepted_at) FROM added GROUP BY 1, 2 ORDER BY 1, 2
  ON CONFLICT (source, line_id) DO UPDATE SET accepted_at = excluded.accepted_at
  WHERE excluded.accepted_at > p.accepted_at;
  RETURN NULL;
END $$;

CREATE TRIGGER note_line_polls AFTER INSERT ON line_statuses REFERENCING NEW TABLE added
EXECUTE FUNCTION note_line_polls();

CREATE OR REPLACE VIEW api.line_status AS
SELECT source, line_id, line_name, mode, severity, description, reason, reason_key, s.accepted_at,
       s.accepted_at = p.accepted_at AS current
FROM line_statuses s JOIN line_polls p USING (source, line_id);

ANALYZE ledger, settled_records, line_polls;
