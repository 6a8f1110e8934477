#include "cloud/api/live_changes.hpp"

#include <fmt/core.h>

#include <utility>

#include "cloud/api/cells.hpp"

namespace waybill::cloud::api {
namespace {

constexpr std::size_t snapshot_events = 200;
constexpr std::size_t max_changed_events = 5'000;

/// The id and the fields that differ; for a new vehicle, all that are known. Nothing if none do.
void append_vehicle(JsonWriter& json, const View& view, std::optional<pg::Row> before,
                    pg::Row now) {
  bool open = false;
  for (int i = 1; i < static_cast<int>(view.columns.size()); ++i) {
    if (before ? (*before)[i].text() == now[i].text() : !now[i]) continue;
    if (!std::exchange(open, true)) json.begin_object().field("vehicle_id", now[0].text());
    const Column& column = view.columns[static_cast<std::size_t>(i)];
    append_json(json.key(column.name), column.kind, now[i]);
  }
  if (open) json.end_object();
}

/// Both are in the order of their ids' bytes, which are their first column.
void append_vehicle_changes(JsonWriter& json, const View& view, const pg::Rows& before,
                            const pg::Rows& now) {
  std::vector<std::string_view> removed;
  std::size_t next = 0;
  json.key("vehicles").begin_array();
  for (const pg::Row row : now) {
    while (next < before.size() && before[next][0].text() < row[0].text()) {
      removed.push_back(before[next++][0].text());
    }
    const bool known = next < before.size() && before[next][0].text() == row[0].text();
    append_vehicle(json, view, known ? std::optional(before[next++]) : std::nullopt, row);
  }
  while (next < before.size()) removed.push_back(before[next++][0].text());
  json.end_array().key("removed_vehicles").begin_array();
  for (const std::string_view id : removed) json.value(id);
  json.end_array();
}

/// The events' columns, then `withdrawn` and `id`, of what has committed since `visibility`. Unlike
/// ids or times, that skips no transaction that commits out of turn.
pg::Rows changed_events(pg::Connection& db, const View& view, const std::string& visibility) {
  return db.execute(
      fmt::format("SELECT {}, withdrawn, id FROM api.event_changes "
                  "WHERE revision >= pg_snapshot_xmin($1::pg_snapshot)::text::bigint "
                  "AND revision < pg_snapshot_xmax(pg_current_snapshot())::text::bigint "
                  "AND NOT pg_visible_in_snapshot(revision::text::xid8, $1::pg_snapshot) "
                  "ORDER BY revision LIMIT {}",
                  select_list(view.columns), max_changed_events + 1),
      {visibility});
}

void append_event_changes(JsonWriter& json, const View& view, const pg::Rows& events) {
  const int withdrawn = static_cast<int>(view.columns.size());
  json.key("events").begin_array();
  for (const pg::Row row : events) {
    if (!row[withdrawn].flag()) append_json_object(json, view.columns, row);
  }
  json.end_array().key("removed_events").begin_array();
  for (const pg::Row row : events) {
    if (row[withdrawn].flag()) json.value(row[withdrawn + 1].text());
  }
  json.end_array();
}

}  // namespace

LiveUpdate LiveChanges::look(pg::Connection& db, bool wants_snapshot) {
  const View& vehicle_view = views_.of(db, *find_resource("vehicles"));
  const View& event_view = views_.of(db, *find_resource("events"));

  pg::Transaction transaction(db);
  db.script("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY");
  const pg::Rows moment = db.execute("SELECT now(), pg_current_snapshot()");
  pg::Rows vehicles = db.execute("SELECT " + select_list(vehicle_view.columns) +
                                 R"( FROM api.vehicles ORDER BY vehicle_id COLLATE "C")");
  LiveUpdate update;
  if (vehicles_) {
    const pg::Rows events = changed_events(db, event_view, visibility_);
    if (events.size() <= max_changed_events) {
      JsonWriter json(update.change.emplace());
      json.begin_object().field("time", moment[0][0].time());
      append_vehicle_changes(json, vehicle_view, *vehicles_, vehicles);
      append_event_changes(json, event_view, events);
      json.end_object();
    }
  }
  if (wants_snapshot || !update.change) {
    const pg::Rows events = db.execute(
        fmt::format("SELECT {} FROM api.events ORDER BY started_at DESC, id DESC LIMIT {}",
                    select_list(event_view.columns), snapshot_events));
    JsonWriter json(update.snapshot.emplace());
    json.begin_object().field("time", moment[0][0].time()).key("vehicles").begin_array();
    for (const pg::Row row : vehicles) append_vehicle(json, vehicle_view, std::nullopt, row);
    json.end_array().key("events").begin_array();
    for (const pg::Row row : events) append_json_object(json, event_view.columns, row);
    json.end_array().end_object();
  }
  transaction.commit();

  vehicles_ = std::move(vehicles);
  visibility_ = moment[0][1].string();
  return update;
}

}  // namespace waybill::cloud::api
