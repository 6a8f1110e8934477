#include "cloud/api/resources.hpp"

#include <algorithm>

namespace waybill::cloud::api {
namespace {

// Bookkeeping that views carry for other queries, and that means nothing to a client.
const std::vector<std::string> hidden_columns{"changed_in", "revision", "track"};

Kind kind_of(std::string_view type) {
  if (type == "int2" || type == "int4" || type == "int8") return Kind::integer;
  if (type == "float4" || type == "float8" || type == "numeric") return Kind::number;
  if (type == "bool") return Kind::flag;
  if (type == "timestamptz") return Kind::time;
  if (type == "bytea") return Kind::bytes;
  if (type == "json" || type == "jsonb" || type.starts_with('_')) return Kind::json;
  return Kind::text;
}

}  // namespace

std::span<const Resource> resources() {
  constexpr Order up = Order::ascending;
  constexpr Order down = Order::descending;
  // clang-format off
  static const std::vector<Resource> table{
      {"vehicles", "The latest value of each signal", {"vehicle_id"}, up, "measured_at", "vehicle_id"},
      {"readings", "Every reading, track by track", {"vehicle_id", "source", "measured_at"}, up, "measured_at", ""},
      {"events", "Detected events", {"started_at", "id"}, down, "started_at", "id"},
      {"trips", "Detected trips", {"started_at", "id"}, down, "started_at", "id"},
      {"geofences", "The fences in force", {"name"}, up, "", "name"},
      {"alerts", "Notifications and their delivery", {"created_at", "id"}, down, "created_at", "id"},
      {"delay_windows", "Delays and waits, by five minutes", {"window_start", "source", "dimension", "dimension_id"}, down, "window_start", ""},
      {"transit_vehicles", "Transit vehicles with their delay", {"vehicle_id"}, up, "measured_at", "vehicle_id"},
      {"arrivals", "Predicted arrivals", {"measured_at", "source", "line_id", "stop_id", "platform", "vehicle_id"}, down, "measured_at", ""},
      {"line_status", "Each line's status over time", {"accepted_at", "source", "line_id", "severity", "reason_key"}, down, "accepted_at", ""},
      {"service_alerts", "Operators' notices", {"source", "alert_id"}, up, "last_seen_at", ""},
      {"stops", "Stops and stations", {"stop_id", "source"}, up, "", ""},
      {"feeds", "The age of each transit feed", {"source"}, up, "", "source"},
      {"gateways", "Gateways with their backlog and last contact", {"gateway_id"}, up, "last_contact_at", "gateway_id"},
      {"ledger", "What became of each run's records", {"gateway_id", "run"}, up, "last_seen_at", ""},
      {"dead_letters", "Input that gave no record", {"received_at", "id"}, down, "received_at", "id"},
      {"lake_runs", "The lake's builds", {"started_at", "id"}, down, "started_at", "id"},
      {"lake_checks", "The quality checks of each lake build", {"started_at", "run_id", "name", "subject"}, down, "started_at", ""},
      {"lake_marts", "The marts as last published", {"name"}, up, "", "name"},
      {"stage_lag", "Each stage's place in each partition", {"stage", "topic", "partition"}, up, "", ""},
      {"stage_history", "Throughput and lag over the last day", {"sampled_at", "stage", "topic", "partition"}, down, "sampled_at", ""},
  };
  // clang-format on
  return table;
}

const Resource* find_resource(std::string name) {
  std::ranges::replace(name, '-', '_');
  const auto all = resources();
  const auto found = std::ranges::find(all, name, &Resource::name);
  return found == all.end() ? nullptr : &*found;
}

std::string Column::selection() const {
  if (kind == Kind::json) return "to_jsonb(" + identifier() + ")";
  if (kind == Kind::bytes) return "replace(encode(" + identifier() + ", 'base64'), E'\\n', '')";
  return identifier();
}

const Column* View::find(std::string_view name) const {
  const auto found = std::ranges::find(columns, name, &Column::name);
  return found == columns.end() ? nullptr : &*found;
}

std::vector<Column> View::place() const {
  if (const Column* geometry = find("geometry")) return {*geometry};
  const Column* longitude = find("longitude");
  const Column* latitude = find("latitude");
  if (longitude && latitude) return {*longitude, *latitude};
  return {};
}

const View& Views::of(pg::Connection& db, const Resource& resource) {
  {
    const std::lock_guard lock(mutex_);
    if (const auto known = views_.find(&resource); known != views_.end()) return known->second;
  }
  const pg::Rows rows = db.execute(
      "SELECT attname, typname FROM pg_attribute JOIN pg_type ON pg_type.oid = atttypid "
      "WHERE attrelid = $1::regclass AND attnum > 0 AND attname::text <> ALL($2::text[]) "
      "ORDER BY attnum",
      {"api." + resource.name, hidden_columns});
  View view{&resource, {}};
  for (const pg::Row row : rows) view.columns.push_back({row[0].string(), kind_of(row[1].text())});
  const std::lock_guard lock(mutex_);
  return views_.try_emplace(&resource, std::move(view)).first->second;
}

std::string select_list(std::span<const Column> columns) {
  std::string list;
  for (const Column& column : columns) list += (list.empty() ? "" : ", ") + column.selection();
  return list;
}

}  // namespace waybill::cloud::api
