-- A long history, written straight into the tables. Every count is a multiple of $n.

SET synchronous_commit = off;

CREATE FUNCTION pg_temp.id(n integer) RETURNS uuid LANGUAGE sql IMMUTABLE
RETURN lpad(to_hex(n), 32, '0')::uuid;
CREATE FUNCTION pg_temp.ago(seconds integer) RETURNS timestamptz LANGUAGE sql STABLE
RETURN date_trunc('hour', now()) - interval '1 hour' - seconds * interval '1 second';

-- Many vehicles with one reading each, and van-0 with very many.
SELECT reading_partition(pg_temp.ago(day * 86400)) FROM generate_series(0, 11) day;
INSERT INTO tracks (vehicle_id, source, newest)
SELECT 'van-' || i, 'ford', pg_temp.ago(1) FROM generate_series(0, 100 * $n - 1) i;
INSERT INTO readings (measured_at, received_at, track, speed_kph, latitude, longitude, fuel_pct,
                      coolant_c, odometer_km, ignition)
SELECT pg_temp.ago(s), pg_temp.ago(s), id, 3000 + s % 2000, 520900000 - s % 86400 * 90,
       51200000 + id * 90, 5000, 900, (1000000 - s) * 11, 1
FROM tracks, generate_series(CASE vehicle_id WHEN 'van-0' THEN 864 * $n ELSE 1 END, 1, -1) s;
INSERT INTO vehicles (vehicle_id, source, measured_at, received_at, speed_kph, latitude, longitude,
                      fuel_pct, coolant_c, odometer_km, ignition, latitude_at)
SELECT vehicle_id, source, newest, newest, id % 9000, 515000000 + id % 317 * 40000,
       45000000 + id % 331 * 50000, 5555, 900, id * 999, 1, newest
FROM tracks;
INSERT INTO geofence_shapes (name, feature, set_at)
SELECT 'site-' || i,
       jsonb_build_object('type', 'Feature',
         'properties', jsonb_build_object('name', 'site-' || i, 'radius_m', 200),
         'geometry', jsonb_build_object('type', 'Point', 'coordinates',
                                        ARRAY[4.5 + i % 100 / 100.0, 51.5 + i / 100 / 100.0])),
       change_rules
FROM generate_series(1, 10 * $n) i, change_rules();

-- Gateways of 50 runs each. The last is open, and one in a thousand lost records.
INSERT INTO gateways (name, vehicles, feeds)
SELECT 'box-' || i, ARRAY['van-' || i], '{}' FROM generate_series(1, 10 * $n) i;
INSERT INTO gateway_contacts SELECT name, pg_temp.ago(0), 0, 1000, 1000000 FROM gateways;
INSERT INTO ledger (gateway_id, run, source, predecessor, accepted, closed_at, first_seen_at,
                    last_seen_at, last_roll_call_at, delivered_ranges, evicted_ranges,
                    released_ranges, delivered, evicted)
SELECT 'box-' || g, run, 'ford', run - 1, 100, CASE WHEN run < 50 THEN 100 END, at, at, at,
       ARRAY[1 + lost, 100, 0, 0], CASE lost WHEN 1 THEN '{1,1,0,0}' ELSE '{}'::int8[] END,
       '{1,100,0,0}', 100 - lost, lost
FROM generate_series(1, 50) run, generate_series(1, 10 * $n) g,
     pg_temp.ago((50 - run) * 3600) at, CAST((g + run) % 1000 = 0 AS integer) lost;

-- Half of the events, trips and alerts are van-0's. Those of van-1 are the oldest.
CREATE TEMP VIEW happenings AS
SELECT i, pg_temp.id(i) AS id, pg_temp.ago(200 * $n - i) AS at,
       'van-' || CASE WHEN i < 10 THEN 1 ELSE i % 2 * (2 + i % (100 * $n - 2)) END AS vehicle_id
FROM generate_series(1, 200 * $n) i;
INSERT INTO events (id, vehicle_id, source, type, subject, started_at, ended_at, raised_at,
                    latitude, longitude, details)
SELECT id, vehicle_id, 'ford', 'hard_brake', '', at, at, at, 52.09, 5.12,
       '{"from_kph": 50, "to_kph": 10}'
FROM happenings;
INSERT INTO trips (id, vehicle_id, source, started_at, ended_at, duration_s, distance_km)
SELECT id, vehicle_id, 'ford', at, at + interval '1 second', 1, 0.03 FROM happenings;
INSERT INTO alerts (id, type, vehicle_id, subject, summary, happened_at, raised_at, details,
                    created_at, routed)
SELECT id, 'hard_brake', vehicle_id, '', 'It braked hard', at, at, '{}', at, true FROM happenings;
INSERT INTO deliveries (id, alert, channel, state, message, composed_at, attempts, due_at, sent_at)
SELECT pg_temp.id(-i), id, 'log', 'sent', pg_temp.id(-i), at, 1, at, at FROM happenings;

-- One gateway's flood of dead letters, all replayed, after a few of another's that still wait.
INSERT INTO dead_letters (identity, kind, gateway_id, source, format, reason, payload, accepted_at,
                          received_at, replayed_at)
SELECT i, 'reject', CASE WHEN i < 10 THEN 'box-1' ELSE 'box-2' END, 'old', 'ford', 'not JSON',
       repeat('x', 150)::bytea, at, at, CASE WHEN i >= 10 THEN at END
FROM happenings;

-- A network of 50 lines and 449 stations: a window, and a poll of statuses for each minute of it.
INSERT INTO transit_feeds VALUES ('city', now(), 1000, now(), now(), '1 day');
INSERT INTO transit_stops (stop_id, source, name, latitude, longitude, accepted_at)
SELECT i, 'city', 'Stop ' || i, 51.5 + i % 300 / 300.0, 4.5 + i % 301 / 301.0, now()
FROM generate_series(1, 50 * $n) i;
INSERT INTO transit_windows SELECT 'city', pg_temp.ago(w * 300) FROM generate_series(1, $n) w;
INSERT INTO delay_windows
SELECT window_start, window_start, i, 10, i, i, 0, 0, 0, 515000000 + i * 20000,
       45000000 + i % 23 * 400000, source,
       CASE WHEN i = 0 THEN 'network' WHEN i <= 50 THEN 'line' ELSE 'station' END,
       CASE WHEN i = 0 THEN source ELSE i::text END, 'delay'
FROM transit_windows, generate_series(0, 499) i ORDER BY 1;
INSERT INTO arrivals
SELECT window_start, source, i % 50, i, '', i, 60 FROM transit_windows, generate_series(1, 200) i
ORDER BY 1;
INSERT INTO line_statuses (source, line_id, accepted_at, severity, description)
SELECT 'city', line, pg_temp.ago(poll * 60), 10, 'Good Service'
FROM generate_series(5 * $n, 1, -1) poll, generate_series(1, 50) line;
INSERT INTO service_alerts (source, alert_id, first_seen_at, last_seen_at, header, periods, subjects)
SELECT 'city', i, pg_temp.ago(i), pg_temp.ago(i), 'Works', '[]', '[]'
FROM generate_series(1, 50 * $n) i;

INSERT INTO lake_runs (id, started_at, state)
SELECT pg_temp.id(i), pg_temp.ago(i * 600), 'passed' FROM generate_series(1, $n) i;
INSERT INTO lake_checks SELECT id, 'check', i, 0 FROM lake_runs, generate_series(1, 20) i;
INSERT INTO lake_marts VALUES ('mart_vehicle_daily', 'depot', 60, 1, now());
