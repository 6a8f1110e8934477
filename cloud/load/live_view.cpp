#include "cloud/load/live_view.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "cloud/storage/postgres_columns.hpp"

namespace waybill::cloud {
namespace {

using pg::Type;

std::string upsert_sql(std::span<const Signal> signals, const std::string& names,
                       const std::string& source, Pass pass) {
  // Values that went ahead of the history can have overtaken others for the same instant.
  const char* came_first = pass == Pass::first ? "(excluded.measured_at = v.measured_at AND "
                                                 "excluded.received_at < v.received_at)"
                                               : "false";
  std::string updates;
  std::string any_newer;
  for (const Signal signal : signals) {
    const std::string wins = fmt::format(
        "(excluded.{0}_at > coalesce(v.{0}_at, '-infinity') OR excluded.{0}_at = v.{0}_at AND {1})",
        info(signal).name, pass == Pass::replace ? "true" : came_first);
    updates += fmt::format(
        ", {0} = CASE WHEN {1} THEN excluded.{0} ELSE v.{0} END"
        ", {0}_at = greatest(v.{0}_at, excluded.{0}_at)",
        info(signal).name, wins);
    any_newer += " OR " + wins;
  }
  return fmt::format(R"(
      INSERT INTO vehicles AS v ({0}) SELECT * FROM {1}
      ON CONFLICT (vehicle_id) DO UPDATE
      SET source = CASE WHEN {4} THEN excluded.source ELSE v.source END,
          received_at = CASE WHEN {4} THEN excluded.received_at ELSE v.received_at END,
          measured_at = greatest(v.measured_at, excluded.measured_at),
          changed_in = excluded.changed_in{2}
      WHERE {4}{3})",
                     names, source, updates, any_newer,
                     fmt::format("(excluded.measured_at > v.measured_at OR {})", came_first));
}

}  // namespace

void LiveView::Vehicle::add(const std::string& source, const Reading& reading, Time received_at) {
  if (reading.measured_at > measured_at_) {
    if (source_ != source) source_ = source;
    measured_at_ = reading.measured_at;
    received_at_ = received_at;
  }
  for (std::size_t i = 0; i < catalogue.size(); ++i) {
    if (reading.signals.has(catalogue[i].signal) && reading.measured_at > times_[i]) {
      steps_[i] = reading.signals.steps(catalogue[i].signal);
      times_[i] = reading.measured_at;
    }
  }
}

void LiveView::store(pg::Connection& db, Pass pass) {
  if (vehicles_.empty()) return;
  std::vector<pg::Column> columns{{"vehicle_id", Type::text},
                                  {"source", Type::text},
                                  {"measured_at", Type::timestamptz},
                                  {"received_at", Type::timestamptz}};
  std::vector<Signal> signals;  // Most fleets never send several of them.
  for (const SignalInfo& about : catalogue) {
    const auto has_it = [&](const auto& entry) {
      return entry.second.times_[index_of(about.signal)] != Time{};
    };
    if (std::ranges::none_of(vehicles_, has_it)) continue;
    signals.push_back(about.signal);
    columns.push_back({std::string(about.name), Type::int8});
    columns.push_back({std::string(about.name) + "_at", Type::timestamptz});
  }
  pg::Columns rows(columns);
  for (const auto& [id, vehicle] : vehicles_) {
    rows.next().text(id);
    rows.next().text(vehicle.source_);
    rows.next().time(vehicle.measured_at_);
    rows.next().time(vehicle.received_at_);
    for (const Signal signal : signals) {
      if (const Time time = vehicle.times_[index_of(signal)]; time != Time{}) {
        rows.next().int8(vehicle.steps_[index_of(signal)]);
        rows.next().time(time);
      } else {
        rows.next().null();
        rows.next().null();
      }
    }
  }
  db.execute(upsert_sql(signals, pg::names_of(columns), rows.source(), pass), rows.parameters());
  vehicles_.clear();
}

}  // namespace waybill::cloud
