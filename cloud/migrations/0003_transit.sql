-- Transit: delay windows, arrivals, line statuses, stops, service alerts and the state of each feed.
-- Ids compare by their bytes, which is several times quicker to index than a language's order.

-- Feeds ------------------------------------------------------------------------------------------

CREATE TABLE transit_feeds (
  source text PRIMARY KEY,
  -- The newest time that the feed gave for an answer, and how many entities that answer had.
  measured_at timestamptz NOT NULL,
  entities integer NOT NULL,
  -- Of its last answer, however old that said it was.
  accepted_at timestamptz NOT NULL,
  received_at timestamptz NOT NULL,
  stale_after interval NOT NULL
) WITH (fillfactor = 30);

CREATE VIEW api.feeds AS
SELECT source, measured_at, accepted_at, received_at, entities,
       extract(epoch FROM now() - measured_at)::float8 AS age_s,
       CASE WHEN measured_at < now() - stale_after THEN 'stale' ELSE 'live' END AS freshness
FROM transit_feeds;

-- Lines and stops --------------------------------------------------------------------------------

CREATE TABLE transit_stops (
  stop_id text COLLATE "C",
  source text,
  name text,
  station_id text COLLATE "C",
  modes text,
  latitude float8,
  longitude float8,
  accepted_at timestamptz NOT NULL,
  PRIMARY KEY (stop_id, source)
);

CREATE VIEW api.stops AS
SELECT source, stop_id, name, station_id, string_to_array(modes, ',') AS modes,
       latitude, longitude, accepted_at
FROM transit_stops;

CREATE TABLE line_statuses (
  source text,
  line_id text COLLATE "C",
  accepted_at timestamptz,
  severity integer,
  -- Tells apart two statuses of one severity.
  reason_key text GENERATED ALWAYS AS (md5(coalesce(reason, ''))) STORED,
  line_name text,
  mode text,
  description text,
  reason text,
  PRIMARY KEY (source, line_id, accepted_at, severity, reason_key)
);
CREATE INDEX ON line_statuses (accepted_at);

CREATE VIEW api.line_status AS
SELECT source, line_id, line_name, mode, severity, description, reason, reason_key, accepted_at,
       NOT EXISTS (SELECT FROM line_statuses later
                   WHERE (later.source, later.line_id) = (s.source, s.line_id)
                     AND later.accepted_at > s.accepted_at) AS current
FROM line_statuses s;

-- An unknown platform or vehicle is the empty text, as both are part of the key.
CREATE TABLE arrivals (
  measured_at timestamptz,
  source text COLLATE "C",
  line_id text COLLATE "C",
  stop_id text COLLATE "C",
  platform text COLLATE "C",
  vehicle_id text COLLATE "C",
  wait_s integer NOT NULL,
  expected_at timestamptz,
  line_name text,
  mode text,
  stop_name text,
  direction text,
  destination_id text,
  destination_name text,
  PRIMARY KEY (measured_at, source, line_id, stop_id, platform, vehicle_id)
);
CREATE INDEX ON arrivals (stop_id, measured_at);

CREATE VIEW api.arrivals AS
SELECT source, line_id, line_name, mode, stop_id, stop_name, platform, direction, destination_id,
       destination_name, vehicle_id, measured_at, expected_at, wait_s
FROM arrivals;

CREATE TABLE service_alerts (
  source text,
  alert_id text COLLATE "C",
  first_seen_at timestamptz NOT NULL,
  last_seen_at timestamptz NOT NULL,
  cause text,
  effect text,
  severity text,
  header text,
  description text,
  url text,
  periods jsonb NOT NULL,
  subjects jsonb NOT NULL,
  PRIMARY KEY (source, alert_id)
) WITH (fillfactor = 50);

CREATE VIEW api.service_alerts AS
SELECT a.*,
       a.last_seen_at >= coalesce(f.measured_at, a.last_seen_at)
       AND (a.periods = '[]'
            OR EXISTS (SELECT FROM jsonb_to_recordset(a.periods)
                                   AS period(start timestamptz, "end" timestamptz)
                       WHERE now() >= coalesce(period.start, '-infinity')
                         AND now() < coalesce(period."end", 'infinity'))) AS active
FROM service_alerts a
LEFT JOIN transit_feeds f USING (source);

-- Windows ----------------------------------------------------------------------------------------

-- One source's five minutes. Whoever writes its inputs or its figures holds its row's lock.
CREATE TABLE transit_windows (
  source text,
  window_start timestamptz,
  -- Drawn anew at each change, so that a worker can tell whether what it remembers still holds.
  edition bigint NOT NULL DEFAULT 0,
  -- The transaction that last changed the figures.
  changed_in bigint NOT NULL DEFAULT 0,
  PRIMARY KEY (source, window_start)
);
CREATE INDEX ON transit_windows (changed_in);

CREATE VIEW api.window_changes AS
SELECT source, window_start, changed_in FROM transit_windows;

-- All that a window's figures come from: its delays and arrivals, packed as parcels.
CREATE TABLE window_inputs (
  source text NOT NULL,
  window_start timestamptz NOT NULL,
  received_at timestamptz NOT NULL,
  version integer NOT NULL,
  count integer NOT NULL,
  body bytea NOT NULL
);
ALTER TABLE window_inputs ALTER body SET STORAGE EXTERNAL;
CREATE INDEX ON window_inputs (source, window_start);

CREATE TABLE delay_windows (
  window_start timestamptz,
  closes_at timestamptz NOT NULL,
  mean_s float8,
  count integer NOT NULL,
  p90_s integer,
  max_s integer,
  late_count integer NOT NULL,
  cancelled_count integer NOT NULL,
  unknown_count integer NOT NULL,
  latitude integer,
  longitude integer,
  source text COLLATE "C",
  dimension text COLLATE "C",
  dimension_id text COLLATE "C",
  measure text NOT NULL,
  name text,
  mode text,
  PRIMARY KEY (window_start, source, dimension, dimension_id)
);
CREATE INDEX ON delay_windows (dimension, dimension_id, window_start);

-- Arrivals say nothing of where their stop is, so a list of stops, from any source, stands in.
CREATE VIEW api.delay_windows AS
SELECT w.window_start, w.source, w.dimension, w.dimension_id, w.count, w.mean_s, w.p90_s, w.max_s,
       w.late_count, w.cancelled_count, w.unknown_count, w.measure,
       w.closes_at < now() AS closed, w.name, w.mode,
       CASE WHEN w.measure = 'wait' AND w.dimension = 'station'
            THEN (SELECT s.latitude FROM transit_stops s
                  WHERE s.stop_id = w.dimension_id ORDER BY s.source LIMIT 1)
            ELSE w.latitude / 1e7::float8 END AS latitude,
       CASE WHEN w.measure = 'wait' AND w.dimension = 'station'
            THEN (SELECT s.longitude FROM transit_stops s
                  WHERE s.stop_id = w.dimension_id ORDER BY s.source LIMIT 1)
            ELSE w.longitude / 1e7::float8 END AS longitude
FROM delay_windows w;

-- The live view ----------------------------------------------------------------------------------

-- Each running trip's latest delay, for positions that come in a feed of their own.
CREATE TABLE trip_delays (
  trip_id text COLLATE "C",
  source text COLLATE "C",
  vehicle_id text COLLATE "C",
  line_id text NOT NULL,
  measured_at timestamptz NOT NULL,
  delay_s integer NOT NULL,
  PRIMARY KEY (trip_id, source, vehicle_id)
) WITH (fillfactor = 40);

CREATE VIEW api.transit_vehicles AS
SELECT v.vehicle_id, v.source, v.measured_at, v.received_at, v.freshness,
       v.latitude, v.longitude, v.heading_deg, v.speed_kph,
       r.extra ->> 'line_id' AS line_id, r.extra ->> 'line_name' AS line_name,
       r.extra ->> 'mode' AS mode, r.extra ->> 'trip_id' AS trip_id,
       coalesce(CASE WHEN jsonb_typeof(r.extra -> 'delay_s') = 'number'
                     THEN (r.extra -> 'delay_s')::float8 END,
                (SELECT d.delay_s FROM trip_delays d
                 WHERE d.trip_id = r.extra ->> 'trip_id'
                   AND d.line_id = coalesce(r.extra ->> 'line_id', d.line_id)
                   AND d.measured_at > v.measured_at - interval '10 minutes'
                 ORDER BY d.vehicle_id IN (v.vehicle_id, substr(v.vehicle_id, length(v.source) + 2)) DESC,
                          d.measured_at DESC
                 LIMIT 1)) AS delay_s,
       v.changed_in
FROM api.vehicles v
JOIN transit_feeds f ON f.source = v.source
JOIN tracks t ON (t.vehicle_id, t.source) = (v.vehicle_id, v.source)
LEFT JOIN LATERAL (SELECT extra FROM readings
                   WHERE track = t.id AND measured_at = t.newest LIMIT 1) r ON true;
