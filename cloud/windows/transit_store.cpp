#include "cloud/windows/transit_store.hpp"

#include <algorithm>
#include <map>
#include <tuple>

#include "shared/model/transit_json.hpp"
#include "shared/runtime/metrics.hpp"

namespace waybill::cloud {
namespace {

using namespace std::chrono_literals;
using Deliveries = std::span<const TransitDelivery>;

// In each of these, $1 is a JSON array of records, whose fields are named as the table's columns.

constexpr const char* store_arrivals = R"(
  INSERT INTO arrivals AS old
  SELECT DISTINCT ON (1, 2, 3, 4, 5, 6)
         measured_at, source, line_id, stop_id, coalesce(platform, ''), coalesce(vehicle_id, ''),
         wait_s, expected_at, line_name, mode, stop_name, direction, destination_id, destination_name
  FROM json_populate_recordset(NULL::arrivals, $1)
  ORDER BY 1, 2, 3, 4, 5, 6, wait_s, coalesce(destination_name, '')
  ON CONFLICT ON CONSTRAINT arrivals_pkey DO UPDATE
  SET wait_s = excluded.wait_s, expected_at = excluded.expected_at, direction = excluded.direction,
      destination_id = excluded.destination_id, destination_name = excluded.destination_name
  WHERE (excluded.wait_s, coalesce(excluded.destination_name, ''))
        < (old.wait_s, coalesce(old.destination_name, '')))";

constexpr const char* store_line_statuses = R"(
  INSERT INTO line_statuses (source, line_id, accepted_at, severity, line_name, mode, description, reason)
  SELECT source, line_id, accepted_at, severity, line_name, mode, description, reason
  FROM json_populate_recordset(NULL::line_statuses, $1)
  ON CONFLICT DO NOTHING)";

constexpr const char* store_stops = R"(
  INSERT INTO transit_stops AS old
  SELECT DISTINCT ON (stop_id, source) * FROM json_populate_recordset(NULL::transit_stops, $1)
  ORDER BY stop_id, source, accepted_at DESC
  ON CONFLICT (stop_id, source) DO UPDATE
  SET name = excluded.name, station_id = excluded.station_id, modes = excluded.modes,
      latitude = excluded.latitude, longitude = excluded.longitude, accepted_at = excluded.accepted_at
  WHERE excluded.accepted_at > old.accepted_at)";

// The latest wording wins, and then any copy may show that the alert was there before.
constexpr const char* store_alerts = R"(
  INSERT INTO service_alerts AS old
  SELECT DISTINCT ON (source, alert_id)
         source, alert_id, measured_at, measured_at, cause, effect, severity, header, description, url,
         periods, subjects
  FROM json_to_recordset($1) AS a(source text, alert_id text, measured_at timestamptz, cause text,
                                  effect text, severity text, header text, description text,
                                  url text, periods jsonb, subjects jsonb)
  ORDER BY source, alert_id, measured_at DESC
  ON CONFLICT (source, alert_id) DO UPDATE
  SET last_seen_at = excluded.last_seen_at, cause = excluded.cause, effect = excluded.effect,
      severity = excluded.severity, header = excluded.header, description = excluded.description,
      url = excluded.url, periods = excluded.periods, subjects = excluded.subjects
  WHERE excluded.last_seen_at > old.last_seen_at)";
constexpr const char* backdate_alerts = R"(
  INSERT INTO service_alerts AS old (source, alert_id, first_seen_at, last_seen_at, periods, subjects)
  SELECT source, alert_id, min(measured_at), min(measured_at), '[]', '[]'
  FROM json_to_recordset($1) AS a(source text, alert_id text, measured_at timestamptz)
  GROUP BY source, alert_id
  ON CONFLICT (source, alert_id) DO UPDATE SET first_seen_at = excluded.first_seen_at
  WHERE excluded.first_seen_at < old.first_seen_at)";

template <class Record>
void store_list(pg::Connection& db, Deliveries deliveries, std::vector<Record> Records::* list,
                std::initializer_list<const char*> statements) {
  std::string text;
  JsonWriter json(text);
  json.begin_array();
  for (const TransitDelivery& delivery : deliveries) {
    for (const Record& record : delivery.records.*list) {
      json.begin_object().field("source", delivery.source);
      write_fields(json.field("accepted_at", record.stamp.accepted_at), record);
      json.end_object();
    }
  }
  json.end_array();
  if (text == "[]") return;
  for (const char* statement : statements) db.execute(statement, {text});
}

/// The live view has no use for a backlog's delays, so they cost it nothing.
void store_trip_delays(pg::Connection& db, Deliveries deliveries) {
  using Key = std::tuple<std::string_view, std::string_view, std::string_view>;
  std::map<Key, const Delay*> latest;
  for (const auto& [source, records, received_at] : deliveries) {
    for (const Delay& delay : records.delays) {
      if (!delay.delay_s || delay.measured_at < received_at - 10min) continue;
      const Delay*& best = latest[{delay.trip_id, source, delay.vehicle_id}];
      if (best == nullptr ||
          std::tie(delay.measured_at, delay.delay_s) > std::tie(best->measured_at, best->delay_s)) {
        best = &delay;
      }
    }
  }
  if (latest.empty()) return;

  pg::Array trips(pg::Type::text), sources(pg::Type::text), vehicles(pg::Type::text);
  pg::Array lines(pg::Type::text), times(pg::Type::timestamptz), delays(pg::Type::int4);
  for (const auto& [key, delay] : latest) {
    trips.text(delay->trip_id);
    sources.text(std::get<1>(key));
    vehicles.text(delay->vehicle_id);
    lines.text(delay->line_id);
    times.time(delay->measured_at);
    delays.int4(*delay->delay_s);
  }
  db.execute(R"(
    INSERT INTO trip_delays AS old
    SELECT * FROM unnest($1::text[], $2::text[], $3::text[], $4::text[], $5::timestamptz[], $6::int4[])
    ON CONFLICT (trip_id, source, vehicle_id) DO UPDATE
    SET line_id = excluded.line_id, measured_at = excluded.measured_at, delay_s = excluded.delay_s
    WHERE (excluded.measured_at, excluded.delay_s) > (old.measured_at, old.delay_s))",
             {trips, sources, vehicles, lines, times, delays});
}

/// The stations that a schedule has named. They are dated by the day, so that a feed's snapshots
/// write each once a day; within a day the greatest description wins.
void store_stations(pg::Connection& db, Deliveries deliveries) {
  const auto day_of = [](const Delay& delay) {
    return Time(std::chrono::floor<std::chrono::days>(delay.stamp.accepted_at));
  };
  const auto precedence = [&](const Delay& delay) {
    const Coordinates place = delay.station_place.value_or(Coordinates{});
    return std::tuple(day_of(delay), std::string_view(delay.station_name), place.latitude_e7,
                      place.longitude_e7);
  };
  std::map<std::pair<std::string_view, std::string_view>, const Delay*> stations;
  for (const TransitDelivery& delivery : deliveries) {
    for (const Delay& delay : delivery.records.delays) {
      if (delay.station_id.empty() || delay.station_name.empty()) continue;
      const Delay*& best = stations[{delay.station_id, delivery.source}];
      if (best == nullptr || precedence(delay) > precedence(*best)) best = &delay;
    }
  }
  if (stations.empty()) return;

  pg::Array ids(pg::Type::text), sources(pg::Type::text), names(pg::Type::text);
  pg::Array norths(pg::Type::float8), easts(pg::Type::float8), days(pg::Type::timestamptz);
  for (const auto& [key, delay] : stations) {
    ids.text(key.first);
    sources.text(key.second);
    names.text(delay->station_name);
    const std::optional<Coordinates>& place = delay->station_place;
    norths.float8(place ? std::optional(place->latitude_e7 / 1e7) : std::nullopt);
    easts.float8(place ? std::optional(place->longitude_e7 / 1e7) : std::nullopt);
    days.time(day_of(*delay));
  }
  db.execute(R"(
    INSERT INTO transit_stops (stop_id, source, name, latitude, longitude, accepted_at)
    SELECT * FROM unnest($1::text[], $2::text[], $3::text[], $4::float8[], $5::float8[],
                         $6::timestamptz[]) AS seen (id, source, name, north, east, day)
    WHERE NOT EXISTS (
      SELECT FROM transit_stops WHERE stop_id = seen.id AND source = seen.source
        AND (accepted_at, name COLLATE "C", coalesce(latitude, 0), coalesce(longitude, 0))
            >= (day, seen.name, coalesce(north, 0), coalesce(east, 0)) OFFSET 0)
    ON CONFLICT (stop_id, source) DO UPDATE
    SET name = excluded.name, latitude = excluded.latitude, longitude = excluded.longitude,
        accepted_at = excluded.accepted_at)",
             {ids, sources, names, norths, easts, days});
}

struct FeedState {
  std::pair<Time, std::int32_t> newest;  ///< The time of an answer, and its entities.
  Time accepted_at;
  Time received_at;
};

std::map<std::string, FeedState> feed_states(Deliveries deliveries) {
  std::map<std::string, FeedState> feeds;
  for (const TransitDelivery& delivery : deliveries) {
    const auto note = [&](Time measured_at, std::int32_t entities, const Stamp& stamp) {
      FeedState& feed = feeds[delivery.source];
      feed = {std::max(feed.newest, {measured_at, entities}),
              std::max(feed.accepted_at, stamp.accepted_at),
              std::max(feed.received_at, delivery.received_at)};
    };
    for (const Snapshot& one : delivery.records.snapshots)
      note(one.measured_at, one.entities, one.stamp);
    for (const Arrival& one : delivery.records.arrivals) note(one.measured_at, 0, one.stamp);
  }
  return feeds;
}

void store_feed(pg::Connection& db, const std::string& source, const FeedState& feed,
                Duration stale_after) {
  const pg::Rows stored = db.execute(R"(
    INSERT INTO transit_feeds AS old VALUES ($1, $2, $3, $4, $5, $6)
    ON CONFLICT (source) DO UPDATE
    SET measured_at = greatest(old.measured_at, excluded.measured_at),
        entities = CASE WHEN (excluded.measured_at, excluded.entities) > (old.measured_at, old.entities)
                        THEN excluded.entities ELSE old.entities END,
        accepted_at = greatest(old.accepted_at, excluded.accepted_at),
        received_at = greatest(old.received_at, excluded.received_at),
        stale_after = excluded.stale_after
    RETURNING extract(epoch FROM measured_at))",
                                     {source, feed.newest.first, feed.newest.second,
                                      feed.accepted_at, feed.received_at, stale_after});
  metrics::Gauge("waybill_feed_timestamp_seconds", "The newest time that a transit feed has given",
                 {{"source", source}})
      .set(stored[0][0].number());
}

}  // namespace

void store_transit(pg::Connection& db, Deliveries deliveries, const WindowSettings& settings) {
  for (const auto& [source, feed] : feed_states(deliveries)) {
    store_feed(db, source, feed, settings.stale_after);
  }
  store_list(db, deliveries, &Records::arrivals, {store_arrivals});
  store_list(db, deliveries, &Records::line_statuses, {store_line_statuses});
  store_list(db, deliveries, &Records::stops, {store_stops});
  store_list(db, deliveries, &Records::service_alerts, {store_alerts, backdate_alerts});
  store_stations(db, deliveries);
  store_trip_delays(db, deliveries);
}

void forget_finished_trips(pg::Connection& db) {
  db.execute(R"(
    DELETE FROM trip_delays WHERE ctid = ANY (ARRAY(
      SELECT ctid FROM trip_delays WHERE measured_at < now() - interval '1 hour'
      FOR UPDATE SKIP LOCKED)))");
}

}  // namespace waybill::cloud
