-- Rules, geofences, events, trips and alerts.

-- What detection goes by -------------------------------------------------------------------------

-- When a rule, a geofence or a rebuild last changed. Loaders read it at each turn.
CREATE TABLE rule_changes (changed_at timestamptz NOT NULL);
INSERT INTO rule_changes VALUES ('2000-01-01Z');

-- The instant of a change: a whole millisecond, after that of every change committed before it.
CREATE FUNCTION change_rules() RETURNS timestamptz LANGUAGE sql AS $$
  UPDATE rule_changes
  SET changed_at = greatest(date_trunc('milliseconds', clock_timestamp()),
                            changed_at + interval '1 millisecond')
  RETURNING changed_at
$$;

-- Thresholds, in the form that waybill.toml has them. The first set holds for all earlier times.
CREATE TABLE rule_sets (
  set_at timestamptz PRIMARY KEY,
  rules text NOT NULL
);

-- Every shape that a geofence has had. A reading is judged by the shapes of its own time.
CREATE TABLE geofence_shapes (
  id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
  name text NOT NULL,
  -- One GeoJSON Feature, in a normal form.
  feature jsonb NOT NULL,
  set_at timestamptz NOT NULL,
  removed_at timestamptz
);
CREATE UNIQUE INDEX ON geofence_shapes (name) WHERE removed_at IS NULL;

CREATE VIEW api.geofences AS
SELECT id, name, feature -> 'geometry' AS geometry,
       (feature #>> '{properties,radius_m}')::float8 AS radius_m,
       (feature #>> '{properties,speed_limit_kph}')::float8 AS speed_limit_kph,
       coalesce(feature #>> '{properties,vehicles}', '*') AS vehicles,
       set_at
FROM geofence_shapes WHERE removed_at IS NULL;

-- Readings of these vehicles in this range are judged by the rules and geofences of `as_of`.
CREATE TABLE rebuilds (
  as_of timestamptz PRIMARY KEY,
  vehicles text NOT NULL,
  since timestamptz NOT NULL,
  until timestamptz NOT NULL
);

-- The journal: what the detectors gave, by the time of the reading that made them give it --------

-- What a track's present silence has ended is dated after every reading, until another arrives.
CREATE FUNCTION dusk() RETURNS timestamptz LANGUAGE sql IMMUTABLE
RETURN '9999-12-31 23:59:59Z'::timestamptz;

-- The detectors' state after all of a track's readings before `at`.
CREATE TABLE checkpoints (
  at timestamptz,
  track integer,
  state bytea NOT NULL,
  PRIMARY KEY (track, at)
);

CREATE TABLE event_versions (
  track integer,
  as_of timestamptz,
  type text,
  subject text,
  started_at timestamptz,
  ended_at timestamptz,
  latitude float8,
  longitude float8,
  details jsonb NOT NULL,
  PRIMARY KEY (track, started_at, type, subject, as_of)
);
CREATE INDEX ON event_versions (track, as_of);

-- The part of a trip between two checkpoints.
CREATE TABLE trip_legs (
  segment timestamptz,
  started_at timestamptz,
  reached_at timestamptz NOT NULL,
  start_latitude float8,
  start_longitude float8,
  end_latitude float8,
  end_longitude float8,
  distance_mm bigint NOT NULL,
  idle_ms bigint,
  top_speed_kph float8,
  fuel_used_pct numeric,
  battery_used_pct numeric,
  track integer,
  is_last boolean NOT NULL,
  PRIMARY KEY (track, started_at, segment)
) WITH (fillfactor = 90);
CREATE INDEX ON trip_legs (track, segment);

-- Tracks whose past was recomputed, so that other workers drop the state that they hold.
CREATE TABLE recomputed_tracks (
  track integer PRIMARY KEY,
  worker bigint NOT NULL,
  changed_in xid8 NOT NULL
);
CREATE INDEX ON recomputed_tracks (changed_in);

-- Events and trips: the sum of the journal -------------------------------------------------------

-- An id that depends on a natural key alone, and so is the same in every database.
CREATE FUNCTION natural_id(VARIADIC parts text[]) RETURNS uuid LANGUAGE sql STABLE AS $$
  SELECT left(encode(sha256(convert_to(array_to_string(parts, E'\n'), 'UTF8')), 'hex'), 32)::uuid
$$;

CREATE TABLE events (
  id uuid PRIMARY KEY,
  vehicle_id text NOT NULL,
  source text NOT NULL,
  type text NOT NULL,
  subject text NOT NULL,
  started_at timestamptz NOT NULL,
  ended_at timestamptz,
  -- The time of the reading that made it certain.
  raised_at timestamptz NOT NULL,
  latitude float8,
  longitude float8,
  details jsonb NOT NULL,
  -- Later data showed that it did not happen, or started at another time.
  withdrawn boolean NOT NULL DEFAULT false,
  -- The transaction that last changed the row, to be followed like `vehicles.changed_in`.
  revision bigint NOT NULL DEFAULT pg_current_xact_id()::text::bigint
);
CREATE INDEX ON events (started_at, id);
CREATE INDEX ON events (vehicle_id, started_at);
CREATE INDEX ON events (revision);
CREATE INDEX ON events (type) WHERE ended_at IS NULL AND NOT withdrawn;

CREATE VIEW api.event_changes AS
SELECT id, vehicle_id, source, type, nullif(subject, '') AS subject, started_at, ended_at,
       latitude, longitude, details, revision, withdrawn
FROM events;

CREATE VIEW api.events AS
SELECT id, vehicle_id, source, type, subject, started_at, ended_at, latitude, longitude, details
FROM api.event_changes WHERE NOT withdrawn;

CREATE TABLE trips (
  id uuid PRIMARY KEY,
  vehicle_id text NOT NULL,
  source text NOT NULL,
  started_at timestamptz NOT NULL,
  ended_at timestamptz,
  duration_s float8 NOT NULL,
  distance_km float8 NOT NULL,
  top_speed_kph float8,
  idle_s float8,
  fuel_used_pct float8,
  battery_used_pct float8,
  start_latitude float8,
  start_longitude float8,
  end_latitude float8,
  end_longitude float8
) WITH (fillfactor = 80);
CREATE INDEX ON trips (started_at, id);
CREATE INDEX ON trips (vehicle_id, started_at);
CREATE INDEX ON trips (vehicle_id, source) WHERE ended_at IS NULL;

CREATE VIEW api.trips AS SELECT * FROM trips;

-- Alerts -----------------------------------------------------------------------------------------

-- The outbox.
CREATE TABLE alerts (
  id uuid PRIMARY KEY,
  type text NOT NULL,
  vehicle_id text,
  subject text NOT NULL,
  summary text NOT NULL,
  happened_at timestamptz NOT NULL,
  -- The first moment at which it could have been known.
  raised_at timestamptz NOT NULL,
  latitude float8,
  longitude float8,
  details jsonb NOT NULL,
  created_at timestamptz NOT NULL DEFAULT now(),
  routed boolean NOT NULL DEFAULT false
);
CREATE INDEX ON alerts (created_at) WHERE NOT routed;
CREATE INDEX ON alerts (created_at, id);
CREATE INDEX ON alerts (type, subject) WHERE vehicle_id IS NULL;

-- One alert on one channel. Its id is its idempotency key.
CREATE TABLE deliveries (
  id uuid PRIMARY KEY,
  alert uuid NOT NULL REFERENCES alerts ON DELETE CASCADE,
  channel text NOT NULL,
  state text NOT NULL DEFAULT 'pending' CHECK (state IN ('pending', 'sent', 'failed')),
  -- The key of the message that carries it: its own id, or a digest's. It is committed, with
  -- `composed_at`, before the first attempt, so that every attempt is the same.
  message uuid,
  composed_at timestamptz,
  attempts integer NOT NULL DEFAULT 0,
  due_at timestamptz NOT NULL,
  sent_at timestamptz,
  last_error text
);
CREATE INDEX ON deliveries (alert);
CREATE INDEX ON deliveries (channel, due_at) WHERE message IS NULL;
CREATE INDEX ON deliveries (channel, attempts, due_at) WHERE state = 'pending' AND message IS NOT NULL;
CREATE INDEX ON deliveries (message) WHERE state = 'pending';
CREATE INDEX ON deliveries (channel, composed_at);

-- One row for each alert and channel; an alert that no channel has taken has one row without.
CREATE VIEW api.alerts AS
SELECT coalesce(d.id, a.id) AS id, a.id AS alert_id, a.type, a.vehicle_id,
       nullif(a.subject, '') AS subject, a.summary, a.happened_at, a.created_at, a.details,
       d.channel,
       coalesce(d.state, CASE WHEN a.routed THEN 'unrouted' ELSE 'pending' END) AS state,
       coalesce(d.attempts, 0) AS attempts, d.sent_at, d.last_error,
       nullif(d.message, d.id) AS digest
FROM alerts a LEFT JOIN deliveries d ON d.alert = a.id;

-- What gateways did before this database was made can only have come from a replay.
CREATE TABLE database_birth (born_at timestamptz NOT NULL);
INSERT INTO database_birth VALUES (now());

-- Puts an alert in the outbox, unless one of that type, subject and key has been there.
CREATE FUNCTION raise_alert(type text, subject text, key text, summary text,
                            details jsonb DEFAULT '{}', happened_at timestamptz DEFAULT now())
RETURNS void LANGUAGE sql AS $$
  INSERT INTO alerts (id, type, subject, summary, happened_at, raised_at, details)
  VALUES (natural_id(type, subject, key), type, subject, summary, happened_at, now(), details)
  ON CONFLICT DO NOTHING
$$;

CREATE FUNCTION event_summary(e events) RETURNS text LANGUAGE sql STABLE AS $$
  SELECT e.vehicle_id || CASE e.type
    WHEN 'hard_brake' THEN format(' braked hard, from %s to %s km/h',
                                  round((e.details ->> 'from_kph')::numeric),
                                  round((e.details ->> 'to_kph')::numeric))
    WHEN 'idling' THEN CASE WHEN e.ended_at IS NULL THEN ' is idling' ELSE ' idled' END
    WHEN 'geofence_enter' THEN ' entered ' || e.subject
    WHEN 'geofence_exit' THEN ' left ' || e.subject
    WHEN 'low_fuel' THEN format(' is low on fuel (%s%%)', e.details ->> 'level_pct')
    WHEN 'low_battery' THEN format(' is low on charge (%s%%)', e.details ->> 'level_pct')
    WHEN 'speeding' THEN format(' drove at %s km/h where the limit is %s',
                                round((e.details ->> 'top_speed_kph')::numeric),
                                e.details ->> 'limit_kph')
    ELSE ': ' || e.type END
$$;

-- From the journal to events, trips and alerts ---------------------------------------------------

-- Makes each of these events what its latest version says, and withdraws those that have none.
-- A new event alerts, unless it is the nearest of its kind to one that is withdrawn here: that is
-- one event whose start has moved. A hard brake lasts seconds, and cannot move further.
CREATE FUNCTION settle_events(touched event_versions[], alerting boolean) RETURNS void
LANGUAGE sql SET jit = off SET enable_seqscan = off AS $$
  WITH wanted AS MATERIALIZED (
    SELECT natural_id(t.vehicle_id, t.source, k.type, k.subject,
                      extract(epoch FROM k.started_at)::text) AS id,
           t.vehicle_id, t.source, k.type, k.subject, k.started_at, v.*
    FROM (SELECT DISTINCT track, type, subject, started_at FROM unnest(touched)) k
    JOIN tracks t ON t.id = k.track
    LEFT JOIN LATERAL (
      SELECT ended_at, min(as_of) OVER () AS raised_at, latitude, longitude, details
      FROM event_versions
      WHERE (track, started_at, type, subject) = (k.track, k.started_at, k.type, k.subject)
      ORDER BY as_of DESC LIMIT 1) v ON true
  ), gone AS (
    UPDATE events e SET withdrawn = true, revision = DEFAULT FROM wanted w
    WHERE e.id = w.id AND w.raised_at IS NULL AND NOT e.withdrawn
    RETURNING e.*
  ), written AS (
    INSERT INTO events AS e SELECT * FROM wanted WHERE raised_at IS NOT NULL
    ON CONFLICT (id) DO UPDATE
    SET (ended_at, raised_at, latitude, longitude, details, withdrawn, revision) =
        (excluded.ended_at, excluded.raised_at, excluded.latitude, excluded.longitude,
         excluded.details, false, excluded.revision)
    WHERE (e.ended_at, e.raised_at, e.latitude, e.longitude, e.details, e.withdrawn)
          IS DISTINCT FROM (excluded.ended_at, excluded.raised_at, excluded.latitude,
                            excluded.longitude, excluded.details, false)
    RETURNING e.*, event_summary(e) AS summary
  ), fresh AS (
    SELECT * FROM written w WHERE alerting AND NOT EXISTS (SELECT FROM events WHERE id = w.id)
  ), moved AS (
    SELECT DISTINCT ON (g.id) f.id FROM gone g JOIN fresh f USING (vehicle_id, source, type, subject)
    WHERE type <> 'hard_brake' OR abs(extract(epoch FROM f.started_at - g.started_at)) <= 30
    ORDER BY g.id, abs(extract(epoch FROM f.started_at - g.started_at))
  )
  INSERT INTO alerts (id, type, vehicle_id, subject, summary, happened_at, raised_at,
                      latitude, longitude, details)
  SELECT id, type, vehicle_id, subject, summary, started_at, raised_at, latitude, longitude, details
  FROM fresh WHERE id NOT IN (SELECT id FROM moved)
  ON CONFLICT DO NOTHING
$$;

-- Makes each of these trips the sum of its legs. Under 20 m is a speed sensor's noise, not a trip.
CREATE FUNCTION settle_trips(touched trip_legs[]) RETURNS void
LANGUAGE sql SET jit = off SET enable_seqscan = off AS $$
  WITH wanted AS MATERIALIZED (
    SELECT natural_id(t.vehicle_id, t.source, extract(epoch FROM k.started_at)::text) AS id,
           t.vehicle_id, t.source, k.started_at,
           CASE WHEN latest.is_last THEN latest.reached_at END AS ended_at,
           extract(epoch FROM latest.reached_at - k.started_at)::float8 AS duration_s, total.*,
           latest.start_latitude, latest.start_longitude, latest.end_latitude, latest.end_longitude
    FROM (SELECT DISTINCT track, started_at FROM unnest(touched)) k
    JOIN tracks t ON t.id = k.track
    LEFT JOIN LATERAL (
      SELECT * FROM trip_legs WHERE (track, started_at) = (k.track, k.started_at)
      ORDER BY segment DESC LIMIT 1) latest ON true
    CROSS JOIN LATERAL (
      SELECT round(coalesce(sum(distance_mm), 0) / 1e6, 3)::float8 AS distance_km,
             max(top_speed_kph), (sum(idle_ms) / 1e3)::float8,
             (CASE WHEN sum(fuel_used_pct) < 0 THEN 0 ELSE sum(fuel_used_pct) END)::float8,
             sum(battery_used_pct)::float8
      FROM trip_legs WHERE (track, started_at) = (k.track, k.started_at)) total
  ), gone AS (
    DELETE FROM trips t USING wanted w WHERE t.id = w.id AND w.distance_km < 0.02
  )
  INSERT INTO trips AS t SELECT * FROM wanted WHERE distance_km >= 0.02
  ON CONFLICT (id) DO UPDATE
  SET (ended_at, duration_s, distance_km, top_speed_kph, idle_s, fuel_used_pct, battery_used_pct,
       start_latitude, start_longitude, end_latitude, end_longitude) =
      (excluded.ended_at, excluded.duration_s, excluded.distance_km, excluded.top_speed_kph,
       excluded.idle_s, excluded.fuel_used_pct, excluded.battery_used_pct, excluded.start_latitude,
       excluded.start_longitude, excluded.end_latitude, excluded.end_longitude)
  WHERE t IS DISTINCT FROM excluded
$$;

-- Replaces stretches of the journal, and adds to its end. Each argument is an array of rows.
-- What came of readings that retention has since deleted cannot be recomputed, and so it stays.
CREATE FUNCTION write_journal(stretches json, versions json, legs json, alerting boolean)
RETURNS void LANGUAGE plpgsql
SET jit = off SET enable_seqscan = off SET plan_cache_mode = force_custom_plan AS $$
DECLARE
  touched_events event_versions[] :=
    ARRAY(SELECT v FROM json_populate_recordset(NULL::event_versions, versions) v);
  touched_trips trip_legs[] := ARRAY(SELECT l FROM json_populate_recordset(NULL::trip_legs, legs) l);
  old_versions event_versions[];
  old_legs trip_legs[];
BEGIN
  IF json_array_length(stretches) > 0 THEN
    WITH s AS (
      SELECT * FROM json_to_recordset(stretches) AS (track integer, since timestamptz, until timestamptz)
    ), c AS (
      DELETE FROM checkpoints c USING s WHERE c.track = s.track AND at > since AND at < until
    ), v AS (
      DELETE FROM event_versions v USING s
      WHERE v.track = s.track AND as_of >= since AND as_of < until
        AND (as_of = dusk()
             OR EXISTS (SELECT FROM readings WHERE track = v.track AND measured_at = v.as_of OFFSET 0))
      RETURNING v AS gone
    ), l AS (
      DELETE FROM trip_legs l USING s
      WHERE l.track = s.track AND segment >= since AND segment < until
        AND (segment = dusk()
             OR EXISTS (SELECT FROM readings
                        WHERE track = l.track AND measured_at = l.reached_at OFFSET 0))
      RETURNING l AS gone
    )
    SELECT ARRAY(SELECT gone FROM v), ARRAY(SELECT gone FROM l) INTO old_versions, old_legs;
  END IF;

  IF cardinality(touched_events || old_versions) > 0 THEN
    INSERT INTO event_versions SELECT * FROM unnest(touched_events);
    PERFORM settle_events(touched_events || old_versions, alerting);
  END IF;

  IF cardinality(touched_trips || old_legs) > 0 THEN
    INSERT INTO trip_legs SELECT * FROM unnest(touched_trips)
    ON CONFLICT (track, started_at, segment) DO UPDATE
    SET (reached_at, start_latitude, start_longitude, end_latitude, end_longitude, distance_mm,
         idle_ms, top_speed_kph, fuel_used_pct, battery_used_pct, is_last) =
        (excluded.reached_at, excluded.start_latitude, excluded.start_longitude,
         excluded.end_latitude, excluded.end_longitude, excluded.distance_mm, excluded.idle_ms,
         excluded.top_speed_kph, excluded.fuel_used_pct, excluded.battery_used_pct,
         excluded.is_last);
    PERFORM settle_trips(touched_trips || old_legs);
  END IF;
END $$;

-- Deletes the checkpoints whose readings are gone, apart from each track's last.
CREATE FUNCTION prune_checkpoints(cutoff timestamptz) RETURNS void LANGUAGE sql AS $$
  DELETE FROM checkpoints c
  WHERE at < cutoff
    AND EXISTS (SELECT FROM checkpoints WHERE track = c.track AND at > c.at OFFSET 0)
    AND NOT EXISTS (SELECT FROM readings WHERE track = c.track AND measured_at >= c.at
                                           AND measured_at < c.at + interval '5 minutes' OFFSET 0)
$$;
