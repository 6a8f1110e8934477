#pragma once

#include <bitset>
#include <string>
#include <vector>

#include "cloud/detect/findings.hpp"

namespace waybill {
class Config;
}

namespace waybill::cloud {

/// The thresholds for a group of vehicles. Each member is a key of waybill.toml.
struct Rules {
  Duration max_gap = std::chrono::seconds(150);
  double rest_kph = 3;

  double hard_brake_mps2 = 4.4;
  double sensor_fault_mps2 = 12;
  Duration hard_brake_max_step = std::chrono::seconds(3);

  Duration idling_after = std::chrono::minutes(3);

  double geofence_margin_m = 25;
  Duration geofence_dwell = std::chrono::seconds(30);

  double low_fuel_pct = 15;
  double low_fuel_rearm_pct = 20;
  Duration low_fuel_after = std::chrono::minutes(1);
  double low_battery_pct = 15;
  double low_battery_rearm_pct = 20;
  Duration low_battery_after = std::chrono::minutes(1);

  double speed_limit_kph = 0;  ///< Zero is no limit.
  double speeding_over_kph = 10;
  Duration speeding_after = std::chrono::minutes(1);

  double trip_start_kph = 8;
  Duration trip_end_after = std::chrono::minutes(5);

  std::bitset<event_type_names.size()> disabled;

  bool raises(EventType type) const { return !disabled[static_cast<std::size_t>(type)]; }
  bool operator==(const Rules&) const = default;
};

/// `[detection]` and each `[[group]]`.
struct RuleSet {
  struct Group {
    std::vector<std::string> vehicles;  ///< Globs.
    Rules rules;

    bool operator==(const Group&) const = default;
  };

  Rules defaults;
  std::vector<Group> groups;

  /// Those of the first group that has the vehicle.
  const Rules& for_vehicle(std::string_view vehicle_id) const;
  bool operator==(const RuleSet&) const = default;
};

/// Throws ConfigError.
RuleSet read_rules(const Config& file);
/// Every value spelled out, so that `read_rules` gives the same whatever the defaults become.
std::string to_toml(const RuleSet& rules);

}  // namespace waybill::cloud
