#include "cloud/detect/rules.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "shared/model/text.hpp"
#include "shared/runtime/config.hpp"

namespace waybill::cloud {
namespace {

struct NumberKey {
  std::string_view name;
  double Rules::* member;
  double min;
  double max;
};

constexpr NumberKey number_keys[]{
    {"rest_kph", &Rules::rest_kph, 0.1, 50},
    {"hard_brake_mps2", &Rules::hard_brake_mps2, 1, 50},
    {"sensor_fault_mps2", &Rules::sensor_fault_mps2, 1, 100},
    {"geofence_margin_m", &Rules::geofence_margin_m, 0, 10'000},
    {"low_fuel_pct", &Rules::low_fuel_pct, 0, 100},
    {"low_fuel_rearm_pct", &Rules::low_fuel_rearm_pct, 0, 100},
    {"low_battery_pct", &Rules::low_battery_pct, 0, 100},
    {"low_battery_rearm_pct", &Rules::low_battery_rearm_pct, 0, 100},
    {"speed_limit_kph", &Rules::speed_limit_kph, 0, 600},
    {"speeding_over_kph", &Rules::speeding_over_kph, 0, 200},
    {"trip_start_kph", &Rules::trip_start_kph, 0.1, 100},
};

struct DurationKey {
  std::string_view name;
  Duration Rules::* member;
};

constexpr DurationKey duration_keys[]{
    {"max_gap", &Rules::max_gap},
    {"hard_brake_max_step", &Rules::hard_brake_max_step},
    {"idling_after", &Rules::idling_after},
    {"geofence_dwell", &Rules::geofence_dwell},
    {"low_fuel_after", &Rules::low_fuel_after},
    {"low_battery_after", &Rules::low_battery_after},
    {"speeding_after", &Rules::speeding_after},
    {"trip_end_after", &Rules::trip_end_after},
};

void read_disabled(const Config& list, Rules& rules) {
  rules.disabled.reset();
  for (const Config& item : list.items()) {
    const std::string name = lower_case(item.text());
    const auto* found = std::ranges::find(event_type_names, name);
    if (found == event_type_names.end()) {
      item.fail("unknown event type " + quoted(name) + did_you_mean(name, event_type_names));
    }
    rules.disabled.set(static_cast<std::size_t>(found - event_type_names.begin()));
  }
}

Rules read_table(const Config& table, const Rules& inherited) {
  Rules rules = inherited;
  for (const auto& [name, member, min, max] : number_keys) {
    const double value = rules.*member = table[name].number_or(rules.*member);
    if (!(value >= min && value <= max))
      table[name].fail(fmt::format("must be {} to {}", min, max));
  }
  for (const auto& [name, member] : duration_keys) {
    rules.*member = table[name].duration_or(rules.*member);
    if (rules.*member > std::chrono::days(7)) table[name].fail("must be at most 7 days");
  }
  if (table["disabled"]) read_disabled(table["disabled"], rules);

  // A threshold that is set alone takes the level for re-arming along with it.
  const auto follow = [&](std::string_view key, double Rules::* rearm, double Rules::* low) {
    if (table[key] || rules.*low == inherited.*low) return;
    rules.*rearm = std::min(rules.*low + inherited.*rearm - inherited.*low, 100.0);
  };
  follow("low_fuel_rearm_pct", &Rules::low_fuel_rearm_pct, &Rules::low_fuel_pct);
  follow("low_battery_rearm_pct", &Rules::low_battery_rearm_pct, &Rules::low_battery_pct);

  const auto require = [&](bool holds, std::string_view message) {
    if (!holds) table.fail(message);
  };
  require(rules.low_fuel_pct <= rules.low_fuel_rearm_pct,
          "low_fuel_rearm_pct is under low_fuel_pct");
  require(rules.low_battery_pct <= rules.low_battery_rearm_pct,
          "low_battery_rearm_pct is under low_battery_pct");
  require(rules.hard_brake_mps2 < rules.sensor_fault_mps2,
          "hard_brake_mps2 must be under sensor_fault_mps2");
  require(rules.rest_kph <= rules.trip_start_kph, "trip_start_kph is under rest_kph");
  require(rules.max_gap >= std::chrono::seconds(1), "max_gap must be a second or more");
  return rules;
}

std::string to_toml(const Rules& rules) {
  std::string text;
  for (const NumberKey& key : number_keys)
    text += fmt::format("{} = {}\n", key.name, rules.*key.member);
  for (const auto& [name, member] : duration_keys) {
    text += fmt::format("{} = \"{}ms\"\n", name, (rules.*member).count());
  }
  text += "disabled = [";
  for (std::size_t type = 0; type < event_type_names.size(); ++type) {
    if (rules.disabled[type]) text += toml_string(event_type_names[type]) + ",";
  }
  return text + "]\n";
}

}  // namespace

const Rules& RuleSet::for_vehicle(std::string_view vehicle_id) const {
  for (const Group& group : groups) {
    for (const std::string& glob : group.vehicles) {
      if (matches_glob(glob, vehicle_id)) return group.rules;
    }
  }
  return defaults;
}

RuleSet read_rules(const Config& file) {
  RuleSet set{.defaults = read_table(file["detection"], {})};
  for (const Config& table : file["group"].items()) {
    table["name"].text_or("");  // For the file's readers only.
    std::vector<std::string> vehicles = table["vehicles"].texts();
    if (vehicles.empty()) table.fail("a group needs vehicles, such as [\"TRUCK-*\"]");
    set.groups.push_back({std::move(vehicles), read_table(table, set.defaults)});
  }
  return set;
}

std::string to_toml(const RuleSet& rules) {
  std::string text = "[detection]\n" + to_toml(rules.defaults);
  for (const RuleSet::Group& group : rules.groups) {
    text += "[[group]]\nvehicles = [";
    for (const std::string& glob : group.vehicles) text += toml_string(glob) + ",";
    text += "]\n" + to_toml(group.rules);
  }
  return text;
}

}  // namespace waybill::cloud
