#include "cloud/load/reading_store.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "cloud/load/reading_batch.hpp"
#include "cloud/load/signal_columns.hpp"
#include "shared/model/record_json.hpp"

namespace waybill::cloud {
namespace {

constexpr std::size_t most_remembered_tracks = 1'000'000;
/// Changed readings that are no further apart than this are reported as one range.
constexpr Duration revision_gap = std::chrono::minutes(1);

const std::string& columns() {
  static const std::string names =
      "(track, measured_at, received_at, " + for_each_signal("#") + ", extra)";
  return names;
}

/// Each signal's column is the narrowest that holds its range.
constexpr auto column_types = [] {
  std::array<pg::Type, catalogue.size()> types{};
  for (const SignalInfo& about : catalogue) {
    const double most = std::max(about.max, -about.min) * about.steps_per_unit;
    types[index_of(about.signal)] = most < 0x1p15   ? pg::Type::int2
                                    : most < 0x1p31 ? pg::Type::int4
                                                    : pg::Type::int8;
  }
  return types;
}();

void add_row(pg::CopyRows& rows, TrackId track, const ReceivedReading& reading) {
  rows.row(catalogue.size() + 4)
      .int4(static_cast<std::int32_t>(track))
      .time(reading.measured_at)
      .time(reading.received_at);
  for (const SignalInfo& about : catalogue) {
    const std::int64_t steps = reading.signals.steps(about.signal);
    const pg::Type type = column_types[index_of(about.signal)];
    if (!reading.signals.has(about.signal)) {
      rows.null();
    } else if (type == pg::Type::int2) {
      rows.int2(steps);
    } else if (type == pg::Type::int4) {
      rows.int4(steps);
    } else {
      rows.int8(steps);
    }
  }
  if (reading.extra.empty()) {
    rows.null();
    return;
  }
  std::string text;
  JsonWriter json(text);
  write_extra(json, reading.extra);
  rows.jsonb(text);
}

TrackChange& track_of(std::span<TrackChange> tracks, pg::Field id) {
  return *std::ranges::lower_bound(tracks, static_cast<TrackId>(id.integer()), {},
                                   &TrackChange::track);
}

/// Locks the tracks, moves their newest times on, and notes what those were.
void move_newest(pg::Connection& db, std::span<TrackChange> tracks) {
  pg::Array ids(pg::Type::int4);
  pg::Array newest(pg::Type::timestamptz);
  for (const TrackChange& track : tracks) {
    ids.int4(static_cast<std::int32_t>(track.track));
    newest.time(track.appended.back().measured_at);
  }
  const pg::Rows rows = db.execute(R"(
      UPDATE tracks t SET previous_newest = t.newest, newest = greatest(t.newest, n.newest)
      FROM unnest($1::int4[], $2::timestamptz[]) AS n(id, newest) WHERE t.id = n.id
      RETURNING t.id, t.previous_newest)",
                                   {ids, newest});
  if (rows.size() != tracks.size()) throw std::runtime_error("a track was deleted while in use");
  for (const pg::Row row : rows) track_of(tracks, row[0]).previous_newest = row[1].optional_time();
}

void append(pg::Connection& db, std::span<const TrackChange> tracks) {
  constexpr std::size_t piece_bytes = std::size_t{128} << 10;
  pg::CopyRows rows;
  std::size_t next = 0;
  db.copy("readings " + columns(), [&] {
    rows.clear();
    while (!tracks.empty() && rows.bytes().size() < piece_bytes) {
      if (const TrackChange& track = tracks.front(); next < track.appended.size()) {
        add_row(rows, track.track, track.appended[next++]);
      } else {
        tracks = tracks.subspan(1);
        next = 0;
      }
    }
    return rows.bytes();
  });
}

/// `winner` and `other` are the stored row `r` and the new one, `excluded`.
std::string merge_sql(std::string_view winner, std::string_view other) {
  const std::string merged =
      for_each_signal(fmt::format("coalesce({}.#, {}.#)", winner, other)) +
      fmt::format(", coalesce({1}.extra || {0}.extra, {0}.extra, {1}.extra)", winner, other);
  return fmt::format(R"(
      WITH late AS (DELETE FROM late_readings RETURNING *),
           changed AS (INSERT INTO readings AS r SELECT * FROM late
                       ON CONFLICT (track, measured_at) DO UPDATE SET ({0}, extra) = ({1})
                       WHERE ({2}, r.extra) IS DISTINCT FROM ({1})
                       RETURNING track, measured_at)
      SELECT * FROM changed ORDER BY track, measured_at)",
                     for_each_signal("#"), merged, for_each_signal("r.#"));
}

std::size_t merge(pg::Connection& db, const pg::CopyRows& late, std::span<TrackChange> tracks,
                  Pass pass) {
  static const std::string keeping = merge_sql("r", "excluded");
  static const std::string replacing = merge_sql("excluded", "r");
  if (late.empty()) return 0;
  db.script("CREATE TEMP TABLE IF NOT EXISTS late_readings (LIKE readings) ON COMMIT DELETE ROWS");
  db.copy("late_readings " + columns(), late);
  const pg::Rows changed = db.execute(pass == Pass::replace ? replacing : keeping);
  for (const pg::Row row : changed) {
    std::vector<TimeRange>& revised = track_of(tracks, row[0]).revised;
    const Time time = row[1].time();
    if (revised.empty() || time - revised.back().to > revision_gap) revised.push_back({time, time});
    revised.back().to = time;
  }
  return changed.size();
}

}  // namespace

void ReadingStore::make_partitions(pg::Connection& db, std::span<const TrackChange> tracks) {
  Time start{};
  Time end{};
  for (const TrackChange& track : tracks) {
    for (const Reading& reading : track.appended) {
      const Time time = reading.measured_at;
      if (time >= start && time < end) continue;
      auto known = partitions_.upper_bound(time);
      if (known == partitions_.end() || known->second > time) {
        const pg::Rows made =
            db.execute("SELECT upper(span), lower(span) FROM reading_partition($1) span", {time});
        known = partitions_.insert_or_assign(made[0][0].time(), made[0][1].time()).first;
      }
      std::tie(end, start) = *known;
    }
  }
}

void ReadingStore::find_ids(pg::Connection& db, std::span<TrackChange> tracks) {
  if (ids_.size() > most_remembered_tracks) ids_.clear();
  pg::Array vehicles(pg::Type::text);
  pg::Array sources(pg::Type::text);
  std::vector<TrackChange*> unknown;
  for (TrackChange& track : tracks) {
    if (const auto id = ids_.find(track_key(track.vehicle_id, track.source)); id != ids_.end()) {
      track.track = id->second;
    } else {
      vehicles.text(track.vehicle_id);
      sources.text(track.source);
      unknown.push_back(&track);
    }
  }
  if (unknown.empty()) return;

  // A conflict alone would use up an id each time that a worker starts.
  db.execute(R"(
      INSERT INTO tracks (vehicle_id, source)
      SELECT * FROM unnest($1::text[], $2::text[]) AS n(vehicle_id, source)
      WHERE NOT EXISTS (SELECT FROM tracks WHERE vehicle_id = n.vehicle_id AND source = n.source)
      ORDER BY 1, 2 ON CONFLICT DO NOTHING)",
             {vehicles, sources});
  for (const pg::Row row : db.execute(R"(
           SELECT n.place - 1, t.id
           FROM unnest($1::text[], $2::text[]) WITH ORDINALITY AS n(vehicle_id, source, place)
           JOIN tracks t USING (vehicle_id, source))",
                                      {vehicles, sources})) {
    TrackChange& track = *unknown.at(row[0].integer());
    track.track = static_cast<TrackId>(row[1].integer());
    ids_[track_key(track.vehicle_id, track.source)] = track.track;
  }
}

std::size_t ReadingStore::store(pg::Connection& db, std::vector<TrackChange>& tracks, Pass pass) {
  if (tracks.empty()) return 0;
  make_partitions(db, tracks);
  find_ids(db, tracks);
  std::ranges::sort(tracks, {}, &TrackChange::track);
  move_newest(db, tracks);

  // What is newer than all of its track cannot be a repeat, and goes straight in.
  pg::CopyRows late;
  std::size_t appended = 0;
  for (TrackChange& track : tracks) {
    auto& readings = track.appended;
    const auto first_fresh = std::ranges::upper_bound(
        readings, track.previous_newest.value_or(Time::min()), {}, &Reading::measured_at);
    for (auto reading = readings.begin(); reading != first_fresh; ++reading) {
      add_row(late, track.track, *reading);
    }
    readings.erase(readings.begin(), first_fresh);
    appended += readings.size();
  }
  append(db, tracks);
  return appended + merge(db, late, tracks, pass);
}

}  // namespace waybill::cloud
