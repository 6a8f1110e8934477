#include "cloud/detect/rebuild.hpp"

#include <algorithm>

#include "cloud/detect/detection.hpp"
#include "cloud/detect/journal.hpp"
#include "shared/model/text.hpp"

namespace waybill::cloud {
namespace {

/// A transaction covers this much of one track, which is the longest that a loader waits for it.
constexpr Duration slice_length = std::chrono::days(7);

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

void recompute(pg::Connection& db, Detection& detection, std::int64_t track, TimeRange range) {
  pg::Transaction transaction(db);
  const pg::Rows rows =
      db.execute("SELECT vehicle_id, source, newest FROM tracks WHERE id = $1 FOR UPDATE", {track});
  const TrackChange change{.track = static_cast<TrackId>(track),
                           .vehicle_id = rows[0][0].string(),
                           .source = rows[0][1].string(),
                           .previous_newest = rows[0][2].time(),
                           .revised = {range}};
  detection.update(db, {&change, 1}, Pass::replay);
  transaction.commit();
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
    for (const pg::Row row : first_readings(db, tracks_of(db, scope.vehicles), since, until)) {
      recompute(db, detection, row[0].integer(), {row[1].time(), until - Duration(1)});
      rebuilt.push_back(row[0].integer());
    }
  }
  std::sort(rebuilt.begin(), rebuilt.end());
  return static_cast<std::size_t>(std::unique(rebuilt.begin(), rebuilt.end()) - rebuilt.begin());
}

void recompute_events(pg::Connection& db) {
  Detection detection;
  for (const pg::Row row : first_readings(db, tracks_of(db, "*"), dawn, dusk)) {
    recompute(db, detection, row[0].integer(), {row[1].time(), dusk - Duration(1)});
  }
}

}  // namespace waybill::cloud
