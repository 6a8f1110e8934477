#include "cloud/detect/rulebook.hpp"

#include <algorithm>

#include "shared/model/text.hpp"

namespace waybill::cloud {

Rulebook::Rulebook(std::map<Time, RuleSet> rule_sets, std::vector<Fence> fences,
                   std::vector<Rebuild> rebuilds)
    : rule_sets_(std::move(rule_sets)),
      fences_(std::move(fences)),
      fence_changes_{Time::min(), Time::max()},
      rebuilds_(std::move(rebuilds)) {
  rule_sets_.emplace(Time::min(), rule_sets_.empty() ? RuleSet{} : rule_sets_.begin()->second);
  for (const Fence& fence : fences_.all()) {
    fence_changes_.push_back(fence.set_at);
    fence_changes_.push_back(fence.removed_at);
  }
  std::sort(fence_changes_.begin(), fence_changes_.end());
}

Regime Rulebook::regime(std::string_view vehicle_id, Time time) const {
  Regime regime{.since = time, .until = Time::max(), .fences = &fences_};
  const auto end_by = [&](Time change) {
    if (change > time) regime.until = std::min(regime.until, change);
  };

  Time as_of = time;
  for (const Rebuild& rebuild : rebuilds_) {
    if (time >= rebuild.until || !matches_glob(rebuild.vehicles, vehicle_id)) continue;
    if (time >= rebuild.since) as_of = std::max(as_of, rebuild.as_of);
    end_by(rebuild.since);
    end_by(rebuild.until);
  }

  const auto next_rules = rule_sets_.upper_bound(as_of);
  regime.rules = &std::prev(next_rules)->second.for_vehicle(vehicle_id);
  if (next_rules != rule_sets_.end()) end_by(next_rules->first);

  const auto next_change = std::upper_bound(fence_changes_.begin(), fence_changes_.end(), as_of);
  regime.fences_of = *std::prev(next_change);
  end_by(*next_change);
  return regime;
}

Duration Rulebook::shortest_gap() const {
  const RuleSet& latest = rule_sets_.rbegin()->second;
  Duration shortest = latest.defaults.max_gap;
  for (const auto& group : latest.groups) shortest = std::min(shortest, group.rules.max_gap);
  return shortest;
}

}  // namespace waybill::cloud
