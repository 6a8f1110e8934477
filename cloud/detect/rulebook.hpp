#pragma once

#include <map>

#include "cloud/detect/rules.hpp"
#include "cloud/geofences/fence_map.hpp"

namespace waybill::cloud {

/// What one vehicle's readings are judged by, from `since` and before `until`. It points into its
/// rulebook.
struct Regime {
  Time since = Time::max();
  Time until = Time::min();
  const Rules* rules = nullptr;
  const FenceMap* fences = nullptr;
  /// When the geofences in force last changed. Those that are set at this time apply.
  Time fences_of{};

  bool covers(Time time) const { return since <= time && time < until; }
};

/// Readings of these vehicles, from `since` and before `until`, go by the rules of `as_of`.
struct Rebuild {
  std::string vehicles;  ///< A glob.
  Time since{};
  Time until{};
  Time as_of{};
};

/// All the rules and geofences that there have ever been. A reading goes by those of its own time,
/// so it gives the same events whenever it arrives; only a rebuild changes the past.
class Rulebook {
 public:
  /// The first set of rules also holds before its time. With none, the defaults hold.
  explicit Rulebook(std::map<Time, RuleSet> rule_sets = {}, std::vector<Fence> fences = {},
                    std::vector<Rebuild> rebuilds = {});

  Regime regime(std::string_view vehicle_id, Time time) const;
  /// No silence up to this long ends anything, under the latest rules.
  Duration shortest_gap() const;

 private:
  std::map<Time, RuleSet> rule_sets_;
  FenceMap fences_;
  std::vector<Time> fence_changes_;  ///< In order.
  std::vector<Rebuild> rebuilds_;
};

}  // namespace waybill::cloud
