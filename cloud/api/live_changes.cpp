#include "cloud/api/live_changes.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "cloud/api/cells.hpp"

namespace waybill::cloud::api {
namespace {

constexpr std::size_t snapshot_events = 200;
constexpr std::size_t max_changed_events = 5'000;

/// Ids are the first column.
pg::Rows all_vehicles(pg::Connection& db, const View& view) {
  return db.execute("SELECT " + select_list(view.columns) +
                    R"( FROM api.vehicles ORDER BY vehicle_id COLLATE "C")");
}

/// At least those that have been written since, and those that have turned stale with no write.
pg::Rows touched_vehicles(pg::Connection& db, const View& view, const std::string& visibility,
                          const std::string& time) {
  return db.execute("SELECT " + select_list(view.columns) + R"( FROM api.vehicles
      WHERE vehicle_id = ANY (ARRAY(
        SELECT vehicle_id FROM vehicles
        WHERE age(xmin) <= (SELECT age(pg_snapshot_xmin($1::pg_snapshot)::xid))
           OR received_at BETWEEN SYMMETRIC (SELECT $2::timestamptz - stale_after FROM freshness)
                                        AND (SELECT now() - stale_after FROM freshness)))
      ORDER BY vehicle_id COLLATE "C")",
                    {visibility, time});
}

/// The id and the fields that differ from `before`, which is empty for a new vehicle. Nothing if
/// none do.
void append_vehicle(JsonWriter& json, const View& view, std::string_view before, pg::Row now) {
  bool open = false;
  for (int i = 1; i < static_cast<int>(view.columns.size()); ++i) {
    const std::string_view was = before.substr(0, before.find('\0'));
    before.remove_prefix(std::min(was.size() + 1, before.size()));
    const pg::Field field = now[i];
    if (field.text() == was) continue;
    if (!std::exchange(open, true)) json.begin_object().field("vehicle_id", now[0].text());
    const Column& column = view.columns[static_cast<std::size_t>(i)];
    append_json(json.key(column.name), column.kind, field);
  }
  if (open) json.end_object();
}

/// `are_all` says that a vehicle which is not among the rows is gone.
void append_vehicle_changes(JsonWriter& json, const View& view, const KnownVehicles& known,
                            const pg::Rows& rows, bool are_all) {
  json.key("vehicles").begin_array();
  for (const pg::Row row : rows) {
    const auto before = known.find(row[0].text());
    append_vehicle(json, view, before == known.end() ? std::string_view() : before->second, row);
  }
  json.end_array().key("removed_vehicles").begin_array();
  if (are_all) {
    std::size_t next = 0;
    for (const auto& [id, fields] : known) {
      while (next < rows.size() && rows[next][0].text() < id) ++next;
      if (next == rows.size() || rows[next][0].text() != id) json.value(id);
    }
  }
  json.end_array();
}

void remember(KnownVehicles& known, const pg::Rows& rows) {
  for (const pg::Row row : rows) {
    std::string& fields = known[row[0].string()];
    fields.clear();
    for (int i = 1; i < rows.columns(); ++i) fields.append(row[i].text()) += '\0';
  }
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
  const std::optional<Sight> last = std::exchange(last_, std::nullopt);
  const pg::Rows moment = db.execute(
      "SELECT now(), pg_current_snapshot(), freshness::text, (SELECT count(*) FROM vehicles) "
      "FROM freshness");
  Sight sight{moment[0][0].string(), moment[0][1].string(), moment[0][2].string()};

  std::optional<pg::Rows> changes;
  if (last) changes = changed_events(db, event_view, last->visibility);
  if (changes && changes->size() > max_changed_events) changes.reset();

  std::optional<pg::Rows> touched;
  if (changes && !wants_snapshot && last->thresholds == sight.thresholds) {
    touched = touched_vehicles(db, vehicle_view, last->visibility, last->time);
    // Only the count shows that a vehicle was deleted.
    auto expected = std::ssize(vehicles_);
    for (const pg::Row row : *touched) expected += vehicles_.contains(row[0].text()) ? 0 : 1;
    if (expected != moment[0][3].integer()) touched.reset();
  }
  const bool are_all = !touched;
  const pg::Rows vehicles = are_all ? all_vehicles(db, vehicle_view) : std::move(*touched);

  LiveUpdate update;
  if (changes) {
    JsonWriter json(update.change.emplace());
    json.begin_object().field("time", moment[0][0].time());
    append_vehicle_changes(json, vehicle_view, vehicles_, vehicles, are_all);
    append_event_changes(json, event_view, *changes);
    json.end_object();
  }
  if (wants_snapshot || !changes) {
    const pg::Rows events = db.execute(
        fmt::format("SELECT {} FROM api.events ORDER BY started_at DESC, id DESC LIMIT {}",
                    select_list(event_view.columns), snapshot_events));
    JsonWriter json(update.snapshot.emplace());
    json.begin_object().field("time", moment[0][0].time()).key("vehicles").begin_array();
    for (const pg::Row row : vehicles) append_vehicle(json, vehicle_view, {}, row);
    json.end_array().key("events").begin_array();
    for (const pg::Row row : events) append_json_object(json, event_view.columns, row);
    json.end_array().end_object();
  }
  transaction.commit();

  if (are_all) vehicles_.clear();
  remember(vehicles_, vehicles);
  last_ = std::move(sight);
  return update;
}

}  // namespace waybill::cloud::api
