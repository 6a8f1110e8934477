#include "cloud/detect/detection.hpp"

#include <utility>

#include "cloud/detect/engine.hpp"
#include "cloud/detect/postgres_journal.hpp"
#include "shared/runtime/log.hpp"
#include "shared/runtime/metrics.hpp"
#include "shared/runtime/system.hpp"

namespace waybill::cloud {
namespace {

constexpr std::size_t most_ended_in_turn = 256;
constexpr std::size_t most_ended_at_once = 1'000;

pg::Array array_of(std::span<const TrackId> tracks) {
  pg::Array array(pg::Type::int4);
  for (const TrackId track : tracks) array.int4(static_cast<std::int32_t>(track));
  return array;
}

Rulebook load_rulebook(pg::Connection& db) {
  std::map<Time, RuleSet> rule_sets;
  for (const pg::Row row : db.execute("SELECT set_at, rules FROM rule_sets")) {
    rule_sets[row[0].time()] = read_rules(Config::parse(row[1].text(), "rule_sets"));
  }
  std::vector<Fence> fences;
  for (const pg::Row row :
       db.execute("SELECT id, feature, set_at, removed_at FROM geofence_shapes")) {
    const auto geofences = read_geojson(row[1].text());
    if (!geofences) {
      log::error("geofence shape {} is left out: {}", row[0].text(), geofences.error().message);
      continue;
    }
    fences.emplace_back(row[0].integer(), geofences->front(), row[2].time(),
                        row[3].optional_time().value_or(Time::max()));
  }
  std::vector<Rebuild> rebuilds;
  for (const pg::Row row : db.execute("SELECT vehicles, since, until, as_of FROM rebuilds")) {
    rebuilds.push_back({row[0].string(), row[1].time(), row[2].time(), row[3].time()});
  }
  return Rulebook(std::move(rule_sets), std::move(fences), std::move(rebuilds));
}

}  // namespace

Detection::Detection()
    : engine_(std::make_unique<Engine>()), worker_(static_cast<std::int64_t>(random_id())) {}

Detection::~Detection() = default;

void Detection::update(pg::Connection& db, std::span<const TrackChange> changes, Pass pass) {
  static const metrics::Counter recomputed(
      "waybill_detect_recomputed_readings_total",
      "Stored readings that went through the detectors again, for late data or after a restart");
  if (changes.empty()) return;
  catch_up(db);
  PostgresJournal journal(db, pass == Pass::first ? Alerts::raise : Alerts::withhold);
  recomputed.add(static_cast<double>(engine_->update(journal, changes)));

  std::vector<TrackId> changed;
  std::vector<TrackId> revised;
  for (const TrackChange& change : changes) {
    if (!change.revised.empty()) revised.push_back(change.track);
    if (!change.revised.empty() || !change.appended.empty()) changed.push_back(change.track);
  }
  // A fleet's backlog would end and reopen every trip at each turn, so that ends nothing here.
  engine_->conclude(journal, changed, changed.size() <= most_ended_in_turn ? wall_clock() : dawn);
  announce(db, revised);
}

void Detection::end_silent_tracks(pg::Connection& db) {
  catch_up(db);
  const Time now = wall_clock();
  const std::map<TrackId, Time> before = std::exchange(silent_, {});
  std::vector<TrackId> due;
  for (const pg::Row row : db.execute(
           R"(SELECT id, newest FROM tracks
              WHERE newest < $1 AND (vehicle_id, source) IN (
                SELECT vehicle_id, source FROM trips WHERE ended_at IS NULL UNION ALL
                SELECT vehicle_id, source FROM events
                WHERE ended_at IS NULL AND NOT withdrawn AND type IN ('idling', 'speeding'))
              ORDER BY newest)",
           {now - engine_->rulebook().shortest_gap()})) {
    const auto track = static_cast<TrackId>(row[0].integer());
    const Time newest = silent_[track] = row[1].time();
    const auto seen = before.find(track);
    if (seen == before.end() || seen->second != newest) continue;
    if (engine_->knows(track, newest) && engine_->is_concluded(track, now)) continue;
    if (due.size() < most_ended_at_once) due.push_back(track);
  }
  if (due.empty()) return;

  const pg::Rows locked = db.execute(
      "SELECT id, vehicle_id, newest FROM tracks WHERE id = ANY ($1::int4[]) "
      "FOR UPDATE SKIP LOCKED",
      {array_of(due)});
  catch_up(db);
  due.clear();
  std::vector<TrackChange> unknown;
  for (const pg::Row row : locked) {
    const TrackId track = due.emplace_back(static_cast<TrackId>(row[0].integer()));
    const Time newest = row[2].time();
    if (engine_->knows(track, newest)) continue;
    unknown.push_back({.track = track,
                       .vehicle_id = row[1].string(),
                       .previous_newest = newest,
                       .revised = {{newest, newest}}});
  }
  PostgresJournal journal(db, Alerts::withhold);
  engine_->update(journal, unknown);
  announce(db, engine_->conclude(journal, due, now));
}

void Detection::announce(pg::Connection& db, std::span<const TrackId> tracks) const {
  if (tracks.empty()) return;
  db.execute(R"(INSERT INTO recomputed_tracks SELECT unnest($1::int4[]), $2, pg_current_xact_id()
                ON CONFLICT (track) DO UPDATE
                SET worker = excluded.worker, changed_in = excluded.changed_in)",
             {array_of(tracks), worker_});
}

void Detection::catch_up(pg::Connection& db) {
  const pg::Rows news = db.execute(
      R"(SELECT changed_at, pg_current_snapshot(),
                ARRAY(SELECT track FROM recomputed_tracks
                      WHERE changed_in >= pg_snapshot_xmin($1) AND worker <> $2
                        AND NOT pg_visible_in_snapshot(changed_in, $1))
         FROM rule_changes)",
      {snapshot_, worker_});
  if (rules_changed_at_ != news[0][0].time()) engine_->set_rulebook(load_rulebook(db));
  rules_changed_at_ = news[0][0].time();
  snapshot_ = news[0][1].string();
  for (const std::int64_t track : news[0][2].integers())
    engine_->forget(static_cast<TrackId>(track));
}

void publish_rules(pg::Connection& db, const Config& file) {
  pg::Transaction transaction(db);
  const Time now = db.execute("SELECT change_rules()")[0][0].time();
  const pg::Rows added = db.execute(
      R"(INSERT INTO rule_sets SELECT $1, $2
         WHERE $2::text IS DISTINCT FROM (SELECT rules FROM rule_sets ORDER BY set_at DESC LIMIT 1))",
      {now, to_toml(read_rules(file))});
  if (added.affected() > 0) transaction.commit();
}

}  // namespace waybill::cloud
