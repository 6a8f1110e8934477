-- Gateways, offsets, the ledger, readings, the live view and dead letters.

CREATE SCHEMA api;

-- Gateways ---------------------------------------------------------------------------------------

CREATE TABLE gateways (
  name text PRIMARY KEY,
  -- Globs of what it may report. An empty array allows nothing.
  vehicles text[] NOT NULL,
  feeds text[] NOT NULL,
  enrolled_at timestamptz NOT NULL DEFAULT now(),
  -- What the bridge received from this moment on is refused.
  revoked_at timestamptz
);

CREATE TABLE gateway_contacts (
  gateway_id text PRIMARY KEY,
  last_contact_at timestamptz NOT NULL,
  backlog_bytes bigint NOT NULL,
  shipments bigint NOT NULL,
  bytes_received bigint NOT NULL,
  notice text,
  notice_at timestamptz
) WITH (fillfactor = 50);

-- Stages -----------------------------------------------------------------------------------------

CREATE TABLE stage_offsets (
  stage text,
  topic text,
  partition integer,
  next_offset bigint NOT NULL DEFAULT 0,
  -- The timestamp of the record before next_offset, by which a replaced log is told from its heir.
  last_timestamp timestamptz,
  end_offset bigint NOT NULL DEFAULT 0,
  -- Drawn anew at each assignment. Only the worker that knows it can commit.
  owner bigint NOT NULL,
  seen_at timestamptz NOT NULL DEFAULT now(),
  PRIMARY KEY (stage, topic, partition)
) WITH (fillfactor = 30);

-- Records that left Kafka before a stage had read them.
CREATE TABLE stage_gaps (
  id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
  stage text NOT NULL,
  topic text NOT NULL,
  partition integer NOT NULL,
  cause text NOT NULL CHECK (cause IN ('retention', 'replaced')),
  first_offset bigint NOT NULL,
  -- Unknown when the log was replaced.
  last_offset bigint,
  -- The timestamp of the last record that was read, if any was.
  after timestamptz,
  found_at timestamptz NOT NULL DEFAULT now(),
  closed_at timestamptz
);

CREATE VIEW api.stage_lag AS
SELECT stage, topic, partition, next_offset, end_offset,
       greatest(end_offset - next_offset, 0) AS lag, seen_at
FROM stage_offsets;

-- The ledger -------------------------------------------------------------------------------------

CREATE TABLE ledger (
  gateway_id text,
  run bigint,
  source text NOT NULL DEFAULT '',
  predecessor bigint NOT NULL DEFAULT 0,
  accepted bigint NOT NULL DEFAULT 0,
  -- The number at which the gateway said that the run ended.
  closed_at bigint,
  raw_copies_evicted bigint NOT NULL DEFAULT 0,
  first_seen_at timestamptz,
  last_seen_at timestamptz,
  -- When it was last in a manifest that listed all of its buffer's runs.
  last_roll_call_at timestamptz,
  -- Each range is four elements: its first and last numbers, and their times in Unix milliseconds.
  delivered_ranges bigint[] NOT NULL DEFAULT '{}',
  evicted_ranges bigint[] NOT NULL DEFAULT '{}',
  damaged_ranges bigint[] NOT NULL DEFAULT '{}',
  released_ranges bigint[] NOT NULL DEFAULT '{}',
  -- How `accepted` divides, given those ranges.
  delivered bigint NOT NULL DEFAULT 0,
  buffered bigint NOT NULL DEFAULT 0,
  evicted bigint NOT NULL DEFAULT 0,
  unaccounted bigint NOT NULL DEFAULT 0,
  PRIMARY KEY (gateway_id, run)
) WITH (fillfactor = 50);

-- A buffer knows a run until it is closed and empty. One that misses a roll call before that has
-- vanished. Only a roll call with a younger run counts, since an old manifest can arrive late.
CREATE VIEW ledger_runs AS
SELECT *,
       (closed_at IS NULL OR buffered > 0)
       AND coalesce(max(last_roll_call_at) OVER younger > last_seen_at, false) AS vanished
FROM ledger
WINDOW younger AS (PARTITION BY gateway_id ORDER BY first_seen_at DESC
                   GROUPS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING);

CREATE VIEW api.ledger AS
SELECT gateway_id, lpad(to_hex(run), 16, '0') AS run, source, accepted, delivered,
       CASE WHEN vanished THEN 0 ELSE buffered END AS buffered,
       evicted,
       unaccounted + CASE WHEN vanished THEN buffered ELSE 0 END AS unaccounted,
       raw_copies_evicted, closed_at IS NOT NULL AS closed, first_seen_at, last_seen_at,
       CASE WHEN vanished THEN last_seen_at END AS unknown_after
FROM ledger_runs;

CREATE VIEW api.gateways AS
SELECT g.name AS gateway_id, g.vehicles, g.feeds, g.enrolled_at, g.revoked_at,
       c.last_contact_at, c.backlog_bytes,
       coalesce(c.shipments, 0) AS shipments, coalesce(c.bytes_received, 0) AS bytes_received,
       c.notice, c.notice_at,
       coalesce(l.accepted, 0) AS accepted, coalesce(l.delivered, 0) AS delivered,
       coalesce(l.buffered, 0) AS buffered, coalesce(l.evicted, 0) AS evicted,
       coalesce(l.unaccounted, 0) AS unaccounted
FROM gateways g
LEFT JOIN gateway_contacts c ON c.gateway_id = g.name
LEFT JOIN (SELECT gateway_id, sum(accepted) AS accepted, sum(delivered) AS delivered,
                  sum(buffered) AS buffered, sum(evicted) AS evicted,
                  sum(unaccounted) AS unaccounted
           FROM api.ledger GROUP BY gateway_id) l ON l.gateway_id = g.name;

-- Readings ---------------------------------------------------------------------------------------

-- One vehicle's readings from one source. Whoever writes its readings holds its row's lock.
CREATE TABLE tracks (
  id integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
  vehicle_id text NOT NULL,
  source text NOT NULL,
  -- No stored reading is newer, so one that is needs no check for a repeat.
  newest timestamptz,
  -- `newest` before its last update, for that update to return.
  previous_newest timestamptz,
  UNIQUE (vehicle_id, source)
) WITH (fillfactor = 40);

-- Signals are whole steps of the catalogue's resolution. Columns go from wide to narrow, which
-- leaves no padding.
CREATE TABLE readings (
  measured_at timestamptz NOT NULL,
  received_at timestamptz NOT NULL,
  odometer_km bigint,
  track integer NOT NULL,
  speed_kph integer,
  latitude integer,
  longitude integer,
  altitude_m integer,
  engine_rpm integer,
  heading_deg smallint,
  fuel_pct smallint,
  battery_pct smallint,
  coolant_c smallint,
  outside_c smallint,
  ignition smallint,
  extra jsonb,
  PRIMARY KEY (track, measured_at)
) PARTITION BY RANGE (measured_at);

CREATE TABLE reading_partitions (
  name text PRIMARY KEY,
  span tstzrange NOT NULL
);

-- The span of the partition for an instant, which is made if need be. The last week has one for
-- each day. An older instant gets all of its year that is still free, so that scattered dates make
-- few tables. Attaching a table, unlike creating it in place, blocks no reader and no writer.
CREATE FUNCTION reading_partition(instant timestamptz) RETURNS tstzrange
LANGUAGE plpgsql SET timezone = 'UTC' AS $$
DECLARE
  recent constant timestamptz := date_trunc('day', now()) - interval '7 days';
  wanted tstzrange;
  made text;
BEGIN
  SELECT span INTO wanted FROM reading_partitions
  WHERE span @> instant AND to_regclass(name) IS NOT NULL;
  IF FOUND THEN RETURN wanted; END IF;

  LOCK TABLE reading_partitions IN EXCLUSIVE MODE;
  DELETE FROM reading_partitions WHERE to_regclass(name) IS NULL;
  SELECT span INTO wanted FROM reading_partitions WHERE span @> instant;
  IF FOUND THEN RETURN wanted; END IF;

  IF instant >= recent THEN
    wanted := tstzrange(date_trunc('day', instant), date_trunc('day', instant) + interval '1 day');
  ELSE
    wanted := tstzrange(date_trunc('year', instant),
                        least(date_trunc('year', instant) + interval '1 year', recent));
  END IF;
  SELECT free INTO wanted
  FROM unnest(multirange(wanted)
              - (SELECT coalesce(range_agg(span), '{}') FROM reading_partitions)) AS free
  WHERE free @> instant;

  made := 'readings_' || to_char(lower(wanted), 'YYYYMMDD');
  EXECUTE format('CREATE TABLE %I (LIKE readings)', made);
  EXECUTE format('ALTER TABLE readings ATTACH PARTITION %I FOR VALUES FROM (%L) TO (%L)',
                 made, lower(wanted), upper(wanted));
  INSERT INTO reading_partitions VALUES (made, wanted);
  RETURN wanted;
END $$;

CREATE VIEW api.readings AS
SELECT t.vehicle_id, t.source, r.measured_at, r.received_at,
       r.speed_kph / 100::float8 AS speed_kph,
       r.latitude / 1e7::float8 AS latitude,
       r.longitude / 1e7::float8 AS longitude,
       r.heading_deg / 10::float8 AS heading_deg,
       r.altitude_m / 10::float8 AS altitude_m,
       r.fuel_pct / 100::float8 AS fuel_pct,
       r.battery_pct / 100::float8 AS battery_pct,
       r.odometer_km / 1000::float8 AS odometer_km,
       r.engine_rpm / 8::float8 AS engine_rpm,
       r.coolant_c / 10::float8 AS coolant_c,
       r.outside_c / 10::float8 AS outside_c,
       r.ignition <> 0 AS ignition,
       r.extra, r.track
FROM readings r
JOIN tracks t ON t.id = r.track;

-- The live view ----------------------------------------------------------------------------------

CREATE TABLE freshness (
  delayed_after interval NOT NULL,
  stale_after interval NOT NULL
);
INSERT INTO freshness VALUES ('5 seconds', '60 seconds');

-- The newest value of each signal, in steps, and when it was measured. Only the key is indexed, so
-- that an update touches one page.
CREATE TABLE vehicles (
  vehicle_id text PRIMARY KEY,
  source text NOT NULL,
  measured_at timestamptz NOT NULL,
  received_at timestamptz NOT NULL,
  -- The transaction that last changed the row. To follow changes and miss none, keep
  -- pg_snapshot_xmin(pg_current_snapshot()) from each query, and next ask for rows at or above it.
  changed_in xid8 NOT NULL DEFAULT pg_current_xact_id(),
  speed_kph bigint, speed_kph_at timestamptz,
  latitude bigint, latitude_at timestamptz,
  longitude bigint, longitude_at timestamptz,
  heading_deg bigint, heading_deg_at timestamptz,
  altitude_m bigint, altitude_m_at timestamptz,
  fuel_pct bigint, fuel_pct_at timestamptz,
  battery_pct bigint, battery_pct_at timestamptz,
  odometer_km bigint, odometer_km_at timestamptz,
  engine_rpm bigint, engine_rpm_at timestamptz,
  coolant_c bigint, coolant_c_at timestamptz,
  outside_c bigint, outside_c_at timestamptz,
  ignition bigint, ignition_at timestamptz
) WITH (fillfactor = 40);

CREATE VIEW api.vehicles AS
SELECT vehicle_id, source, measured_at, received_at,
       CASE WHEN received_at < now() - (SELECT stale_after FROM freshness) THEN 'stale'
            WHEN received_at - measured_at > (SELECT delayed_after FROM freshness) THEN 'delayed'
            ELSE 'live' END AS freshness,
       speed_kph / 100::float8 AS speed_kph,
       latitude / 1e7::float8 AS latitude,
       longitude / 1e7::float8 AS longitude,
       heading_deg / 10::float8 AS heading_deg,
       altitude_m / 10::float8 AS altitude_m,
       fuel_pct / 100::float8 AS fuel_pct,
       battery_pct / 100::float8 AS battery_pct,
       odometer_km / 1000::float8 AS odometer_km,
       engine_rpm / 8::float8 AS engine_rpm,
       coolant_c / 10::float8 AS coolant_c,
       outside_c / 10::float8 AS outside_c,
       ignition <> 0 AS ignition,
       latitude_at AS located_at,
       changed_in::text::bigint AS changed_in
FROM vehicles;

-- Dead letters -----------------------------------------------------------------------------------

CREATE TABLE dead_letters (
  id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
  -- The same for every copy of one letter: gateway, run and number, where it has them.
  identity text NOT NULL UNIQUE,
  kind text NOT NULL CHECK (kind IN ('reject', 'record', 'parcel', 'message')),
  gateway_id text,
  run bigint,
  number bigint,
  source text,
  format text,
  vehicle_id text,
  reason text NOT NULL,
  -- Where in its input a reject was; the topic of a message.
  place text,
  payload bytea NOT NULL,
  -- For a record: a shipment of it alone, to replay.
  shipment bytea,
  accepted_at timestamptz,
  received_at timestamptz NOT NULL,
  replayed_at timestamptz
);
CREATE INDEX ON dead_letters (received_at, id);

CREATE VIEW api.dead_letters AS
SELECT id, kind, gateway_id, source, format, vehicle_id, reason, place, payload,
       lpad(to_hex(run), 16, '0') AS run, number, accepted_at, received_at, replayed_at
FROM dead_letters;
