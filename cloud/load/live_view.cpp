#include "cloud/load/live_view.hpp"

#include <fmt/core.h>

namespace waybill::cloud {
namespace {

using pg::Type;

/// The statement for some of the signals: most fleets never send several of them.
std::string upsert_sql(const std::vector<std::string_view>& signals, Pass pass) {
  std::string names;
  std::string arrays;
  std::string updates;
  std::string any_newer;
  int parameter = 5;
  for (const std::string_view name : signals) {
    const std::string wins = fmt::format("excluded.{0}_at {1} coalesce(v.{0}_at, '-infinity')",
                                         name, pass == Pass::replace ? ">=" : ">");
    names += fmt::format(", {0}, {0}_at", name);
    arrays += fmt::format(", ${}::int8[], ${}::timestamptz[]", parameter, parameter + 1);
    updates += fmt::format(
        ", {0} = CASE WHEN {1} THEN excluded.{0} ELSE v.{0} END"
        ", {0}_at = greatest(v.{0}_at, excluded.{0}_at)",
        name, wins);
    any_newer += " OR " + wins;
    parameter += 2;
  }
  return fmt::format(R"(
      INSERT INTO vehicles AS v (vehicle_id, source, measured_at, received_at{0})
      SELECT * FROM unnest($1::text[], $2::text[], $3::timestamptz[], $4::timestamptz[]{1})
      ON CONFLICT (vehicle_id) DO UPDATE
      SET source = CASE WHEN {4} THEN excluded.source ELSE v.source END,
          received_at = CASE WHEN {4} THEN excluded.received_at ELSE v.received_at END,
          measured_at = greatest(v.measured_at, excluded.measured_at),
          changed_in = excluded.changed_in{2}
      WHERE {4}{3})",
                     names, arrays, updates, any_newer, "excluded.measured_at > v.measured_at");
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
  pg::Array ids(Type::text);
  pg::Array sources(Type::text);
  pg::Array measured(Type::timestamptz);
  pg::Array received(Type::timestamptz);
  std::vector<pg::Array> steps(catalogue.size(), pg::Array(Type::int8));
  std::vector<pg::Array> times(catalogue.size(), pg::Array(Type::timestamptz));
  std::array<bool, catalogue.size()> is_present{};
  for (const auto& [id, vehicle] : vehicles_) {
    ids.text(id);
    sources.text(vehicle.source_);
    measured.time(vehicle.measured_at_);
    received.time(vehicle.received_at_);
    for (std::size_t i = 0; i < catalogue.size(); ++i) {
      if (vehicle.times_[i] == Time{}) {
        steps[i].null();
        times[i].null();
      } else {
        steps[i].int8(vehicle.steps_[i]);
        times[i].time(vehicle.times_[i]);
        is_present[i] = true;
      }
    }
  }
  std::vector<pg::Parameter> parameters{ids, sources, measured, received};
  std::vector<std::string_view> signals;
  for (std::size_t i = 0; i < catalogue.size(); ++i) {
    if (!is_present[i]) continue;
    signals.push_back(catalogue[i].name);
    parameters.emplace_back(steps[i]);
    parameters.emplace_back(times[i]);
  }
  db.execute(upsert_sql(signals, pass), parameters);
  vehicles_.clear();
}

}  // namespace waybill::cloud
