#include "cloud/detect/rebuild.hpp"

#include <algorithm>
#include <map>

#include "cloud/detect/detection.hpp"
#include "cloud/detect/journal.hpp"
#include "shared/model/text.hpp"

namespace waybill::cloud {
namespace {

/// A transaction covers this much of one track, which is the longest that a loader waits for it.
constexpr Duration slice_length = std::chrono::days(7);
constexpr int most_in_short_track = 1'000;
constexpr std::size_t short_tracks_at_once = 128;

std::vector<std::int64_t> tracks_of(pg::Connection& db, const std::string& vehicles) {
  std::vector<std::int64_t> tracks;
  for (const pg::Row row : db.execute("SELECT id, vehicle_id FROM tracks ORDER BY id")) {
    if (matches_glob(vehicles, row[1].text())) tracks.push_back(row[0].integer());
  }
  return tracks;
}

/// Rows of (track, its first reading in the range), earliest first.
pg::Rows first_readings(pg::Connection& db, const std::vector<std::int64_t>& tracks, Time since,
                        Time until) {
  return db.execute(
      R"(SELECT t.id, r.measured_at FROM unnest($1::int8[]) AS t (id),
         LATERAL (SELECT measured_at FROM readings
                  WHERE track = t.id::int4 AND measured_at >= $2 AND measured_at < $3
                  ORDER BY measured_at LIMIT 1) r
         ORDER BY 2)",
      {tracks, since, until});
}

/// From each track to its first reading in the range.
using Starts = std::map<std::int64_t, Time>;

/// Recomputes, in one transaction, the tracks that `lock` gets, and takes them out of `starts`.
void recompute(pg::Connection& db, Detection& detection, Starts& starts,
               const std::vector<std::int64_t>& tracks, Time until, const std::string& lock) {
  pg::Transaction transaction(db);
  std::vector<TrackChange> changes;
  for (const pg::Row row : db.execute(
           "SELECT id, vehicle_id, source, newest FROM tracks WHERE id = ANY ($1::int8[]::int4[]) "
           "ORDER BY id " +
               lock,
           {tracks})) {
    changes.push_back({.track = static_cast<TrackId>(row[0].integer()),
                       .vehicle_id = row[1].string(),
                       .source = row[2].string(),
                       .previous_newest = row[3].time(),
                       .revised = {{starts.at(row[0].integer()), until - Duration(1)}}});
    starts.erase(row[0].integer());
  }
  detection.update(db, changes, Pass::replay);
  transaction.commit();
}

std::vector<std::int64_t> short_tracks(pg::Connection& db, const Starts& starts, Time until) {
  std::vector<std::int64_t> tracks;
  std::vector<Time> times;
  for (const auto& [track, since] : starts) {
    tracks.push_back(track);
    times.push_back(since);
  }
  const pg::Rows rows = db.execute(
      R"(SELECT t.id FROM unnest($1::int8[], $2::timestamptz[]) AS t (id, since)
         WHERE NOT EXISTS (SELECT FROM readings
                           WHERE track = t.id::int4 AND measured_at >= t.since AND measured_at < $3
                           ORDER BY measured_at OFFSET $4))",
      {tracks, times, until, most_in_short_track});
  tracks.clear();
  for (const pg::Row row : rows) tracks.push_back(row[0].integer());
  return tracks;
}

/// Short tracks share a transaction, which waits for no lock: the loader that holds one might be
/// waiting for another of them.
void recompute_all(pg::Connection& db, Detection& detection, const pg::Rows& firsts, Time until) {
  Starts starts;
  for (const pg::Row row : firsts) starts[row[0].integer()] = row[1].time();
  for (auto tracks = short_tracks(db, starts, until); !tracks.empty();) {
    const std::size_t left = tracks.size() - std::min(tracks.size(), short_tracks_at_once);
    const std::vector<std::int64_t> group(tracks.begin() + static_cast<std::ptrdiff_t>(left),
                                          tracks.end());
    tracks.resize(left);
    recompute(db, detection, starts, group, until, "FOR UPDATE SKIP LOCKED");
  }
  for (const auto& [track, since] : Starts(starts)) {
    recompute(db, detection, starts, {track}, until, "FOR UPDATE");
  }
}

}  // namespace

std::size_t rebuild_events(pg::Connection& db, const RebuildScope& scope) {
  const Time from = std::clamp(scope.from.value_or(dawn), dawn, dusk);
  const Time to = std::clamp(scope.to.value_or(dusk), dawn, dusk);
  const Time as_of =
      db.execute("INSERT INTO rebuilds VALUES (change_rules(), $1, $2, $2) RETURNING as_of",
                 {scope.vehicles, from})[0][0]
          .time();

  // The range that the new rules hold for grows a slice at a time, so that the journal after each
  // slice agrees with the old rules, and the recomputation can stop there.
  Detection detection;
  std::vector<std::int64_t> rebuilt;
  for (Time since = from, until = from; since < to; since = until) {
    const pg::Rows next = first_readings(db, tracks_of(db, scope.vehicles), since, to);
    until = next.empty() ? to : std::min(to, next[0][1].time() + slice_length);
    db.execute(
        "UPDATE rebuilds SET until = $2 WHERE as_of = $1 AND (SELECT change_rules()) > as_of",
        {as_of, until});
    const pg::Rows firsts = first_readings(db, tracks_of(db, scope.vehicles), since, until);
    recompute_all(db, detection, firsts, until);
    for (const pg::Row row : firsts) rebuilt.push_back(row[0].integer());
  }
  std::sort(rebuilt.begin(), rebuilt.end());
  return static_cast<std::size_t>(std::unique(rebuilt.begin(), rebuilt.end()) - rebuilt.begin());
}

void recompute_events(pg::Connection& db) {
  Detection detection;
  recompute_all(db, detection, first_readings(db, tracks_of(db, "*"), dawn, dusk), dusk);
}

}  // namespace waybill::cloud
