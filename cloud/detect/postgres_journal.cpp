#include "cloud/detect/postgres_journal.hpp"

#include "cloud/load/reading_history.hpp"
#include "shared/model/json_writer.hpp"

namespace waybill::cloud {
namespace {

/// Rows of (index of the query, time, state). `choice` ends the subquery.
pg::Rows find_checkpoints(pg::Connection& db, std::span<const Journal::Query> queries,
                          const std::string& choice) {
  pg::Array tracks(pg::Type::int4);
  pg::Array since(pg::Type::timestamptz);
  pg::Array until(pg::Type::timestamptz);
  for (const auto& [track, range] : queries) {
    tracks.int4(static_cast<std::int32_t>(track));
    since.time(range.from);
    until.time(range.to);
  }
  return db.execute(
      R"(SELECT q.number - 1, c.at, c.state
         FROM unnest($1::int4[], $2::timestamptz[], $3::timestamptz[])
              WITH ORDINALITY AS q (track, since, until, number),
         LATERAL (SELECT at, state FROM checkpoints
                  WHERE track = q.track AND at BETWEEN q.since AND q.until )" +
          choice + ") c ORDER BY 1, 2",
      {tracks, since, until});
}

/// A JSON array of rows, for `json_populate_recordset`.
class JsonRows {
 public:
  JsonRows() { json_.begin_array(); }
  JsonRows(const JsonRows&) = delete;
  JsonRows& operator=(const JsonRows&) = delete;

  /// The caller adds the other columns and ends the object.
  JsonWriter& row(TrackId track) {
    return json_.begin_object().field("track", static_cast<std::int32_t>(track));
  }
  bool empty() const { return text_.size() == 1; }
  std::string finish() { return json_.end_array(), std::move(text_); }

 private:
  std::string text_;
  JsonWriter json_{text_};
};

void write_place(JsonWriter& row, const std::string& prefix, std::optional<Position> place) {
  if (!place) return;
  row.field(prefix + "latitude", place->latitude()).field(prefix + "longitude", place->longitude());
}

void write_row(JsonWriter& row, const EventVersion& event) {
  row.field("as_of", event.as_of)
      .field("type", name_of(event.type))
      .field("subject", event.subject);
  row.field("started_at", event.started_at).field("ended_at", event.ended_at);
  write_place(row, "", event.place);
  row.key("details").raw(event.details).end_object();
}

void write_row(JsonWriter& row, const Leg& leg) {
  const LegTally& tally = leg.tally;
  row.field("segment", leg.segment).field("started_at", leg.started_at);
  row.field("reached_at", leg.reached_at).field("is_last", leg.is_last);
  write_place(row, "start_", leg.start);
  write_place(row, "end_", leg.reached);
  row.field("distance_mm", tally.distance_mm).field("idle_ms", tally.idle_ms);
  if (tally.fuel_used) row.field("fuel_used_pct", static_cast<double>(*tally.fuel_used) / 100);
  if (tally.battery_used)
    row.field("battery_used_pct", static_cast<double>(*tally.battery_used) / 100);
  row.field("top_speed_kph", tally.top_speed_kph).end_object();
}

}  // namespace

std::vector<std::optional<Checkpoint>> PostgresJournal::last_checkpoints(
    std::span<const Query> queries) {
  std::vector<std::optional<Checkpoint>> found(queries.size());
  for (const pg::Row row : find_checkpoints(db_, queries, "ORDER BY at DESC LIMIT 1")) {
    found[static_cast<std::size_t>(row[0].integer())] = Checkpoint{row[1].time(), row[2].bytes()};
  }
  return found;
}

std::vector<Journal::Page> PostgresJournal::read(std::span<const Query> queries,
                                                 std::size_t limit) {
  std::vector<HistoryQuery> history;
  history.reserve(queries.size());
  for (const auto& [track, range] : queries) history.push_back({track, range});
  auto readings = read_history(db_, history, limit);

  std::vector<Page> pages(queries.size());
  std::vector<Query> covered(queries.begin(), queries.end());
  for (std::size_t i = 0; i < pages.size(); ++i) {
    covered[i].range.to = readings[i].empty() ? dawn : readings[i].back().measured_at;
    pages[i].readings = std::move(readings[i]);
  }
  for (const pg::Row row : find_checkpoints(db_, covered, "ORDER BY at")) {
    auto& checkpoints = pages[static_cast<std::size_t>(row[0].integer())].checkpoints;
    checkpoints.push_back({row[1].time(), row[2].bytes()});
  }
  return pages;
}

void PostgresJournal::write(std::span<const Entry> entries) {
  JsonRows stretches;
  JsonRows versions;
  JsonRows legs;
  pg::CopyRows checkpoints;
  for (const auto& [track, findings, replaces] : entries) {
    if (replaces) {
      JsonWriter& row = stretches.row(track);
      row.field("since", replaces->from).field("until", replaces->to + Duration(1)).end_object();
    }
    for (const EventVersion& event : findings.events) write_row(versions.row(track), event);
    for (const Leg& leg : findings.legs) write_row(legs.row(track), leg);
    for (const auto& [at, state] : findings.checkpoints) {
      checkpoints.row(3).int4(static_cast<std::int32_t>(track)).time(at).text(state);
    }
  }
  if (!stretches.empty() || !versions.empty() || !legs.empty()) {
    db_.execute("SELECT write_journal($1, $2, $3, $4)",
                {stretches.finish(), versions.finish(), legs.finish(), alerts_ == Alerts::raise});
  }
  db_.copy("checkpoints (track, at, state)", checkpoints);
}

}  // namespace waybill::cloud
