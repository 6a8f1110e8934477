-- What a replay needs besides shipments, and the way to hurry the archiver.

-- What each gateway has been enrolled for. A shipment is judged by the row of its arrival time, so
-- neither lag nor a replay changes what is admitted.
CREATE TABLE enrolments (
  name text,
  since timestamptz,
  vehicles text[] NOT NULL,
  feeds text[] NOT NULL,
  revoked_at timestamptz,
  PRIMARY KEY (name, since)
);
INSERT INTO enrolments SELECT name, enrolled_at, vehicles, feeds, revoked_at FROM gateways;

CREATE FUNCTION note_enrolment() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
  latest enrolments;
BEGIN
  SELECT * INTO latest FROM enrolments WHERE name = NEW.name ORDER BY since DESC LIMIT 1;
  IF (latest.vehicles, latest.feeds, latest.revoked_at)
     IS DISTINCT FROM (NEW.vehicles, NEW.feeds, NEW.revoked_at) THEN
    INSERT INTO enrolments
    VALUES (NEW.name, greatest(now(), latest.since + interval '1 microsecond'),
            NEW.vehicles, NEW.feeds, NEW.revoked_at);
  END IF;
  RETURN NULL;
END $$;

CREATE TRIGGER note_enrolment AFTER INSERT OR UPDATE ON gateways
FOR EACH ROW EXECUTE FUNCTION note_enrolment();

-- The rows that the archive keeps a copy of.
CREATE VIEW registry (kind, entry) AS
SELECT 'enrolments', to_jsonb(e) FROM enrolments e
UNION ALL SELECT 'rule_sets', to_jsonb(r) FROM rule_sets r
UNION ALL SELECT 'geofence_shapes', to_jsonb(g) - 'id' FROM geofence_shapes g
UNION ALL SELECT 'rebuilds', to_jsonb(r) FROM rebuilds r;

-- Changes whenever `registry` does.
CREATE VIEW registry_edition AS
SELECT changed_at || '/' || (SELECT count(*) FROM enrolments) AS edition FROM rule_changes;

-- Merges archived rows of `registry` with those that are here, and returns how many were news.
CREATE FUNCTION restore_registry(kinds text[], entries text[]) RETURNS bigint
LANGUAGE plpgsql AS $$
DECLARE
  enrolled bigint;
  ruled bigint;
BEGIN
  PERFORM FROM rule_changes FOR UPDATE;
  CREATE TEMP TABLE archived ON COMMIT DROP AS
  SELECT kind, entry::jsonb FROM unnest(kinds, entries) AS given (kind, entry);

  INSERT INTO enrolments
  SELECT e.* FROM archived, jsonb_populate_record(NULL::enrolments, entry) e
  WHERE kind = 'enrolments' ON CONFLICT DO NOTHING;
  GET DIAGNOSTICS enrolled = ROW_COUNT;
  IF enrolled > 0 THEN
    INSERT INTO gateways (name, vehicles, feeds, revoked_at, enrolled_at)
    SELECT DISTINCT ON (name) name, vehicles, feeds, revoked_at, min(since) OVER (PARTITION BY name)
    FROM enrolments ORDER BY name, since DESC
    ON CONFLICT (name) DO UPDATE
    SET (vehicles, feeds, revoked_at, enrolled_at) =
        (excluded.vehicles, excluded.feeds, excluded.revoked_at, excluded.enrolled_at);
  END IF;

  -- A shape lasts until it was removed, or until the next of its name, wherever that was set.
  CREATE TEMP TABLE shapes ON COMMIT DROP AS
  SELECT name, set_at, (array_agg(feature))[1] AS feature,
         least(min(removed_at), lead(set_at) OVER (PARTITION BY name ORDER BY set_at)) AS removed_at
  FROM (SELECT g.* FROM archived, jsonb_populate_record(NULL::geofence_shapes, entry) g
        WHERE kind = 'geofence_shapes'
        UNION ALL SELECT * FROM geofence_shapes) known
  GROUP BY name, set_at;
  WITH ended AS (
    UPDATE geofence_shapes g SET removed_at = s.removed_at FROM shapes s
    WHERE (g.name, g.set_at) = (s.name, s.set_at) AND g.removed_at IS DISTINCT FROM s.removed_at
    RETURNING 1)
  SELECT count(*) INTO ruled FROM ended;

  WITH fences AS (
    INSERT INTO geofence_shapes (name, feature, set_at, removed_at)
    SELECT name, feature, set_at, removed_at FROM shapes
    WHERE (name, set_at) NOT IN (SELECT name, set_at FROM geofence_shapes) ORDER BY set_at, name
    RETURNING 1
  ), rules AS (
    INSERT INTO rule_sets
    SELECT r.* FROM archived, jsonb_populate_record(NULL::rule_sets, entry) r
    WHERE kind = 'rule_sets' ON CONFLICT DO NOTHING RETURNING 1
  ), rebuilt AS (
    INSERT INTO rebuilds
    SELECT r.* FROM archived, jsonb_populate_record(NULL::rebuilds, entry) r
    WHERE kind = 'rebuilds' ON CONFLICT DO NOTHING RETURNING 1
  )
  SELECT ruled + count(*) INTO ruled
  FROM (TABLE fences UNION ALL TABLE rules UNION ALL TABLE rebuilt) news;
  IF ruled > 0 THEN PERFORM change_rules(); END IF;
  RETURN enrolled + ruled;
END $$;

-- Whoever needs the archive up to date adds one, and each archiver then writes what it holds.
CREATE TABLE archive_requests (requests bigint NOT NULL);
INSERT INTO archive_requests VALUES (0);
