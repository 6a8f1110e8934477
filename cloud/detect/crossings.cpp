#include "cloud/detect/crossings.hpp"

#include <algorithm>

#include "cloud/detect/details.hpp"

namespace waybill::cloud {
namespace {

/// After a silence there may be no second reading for hours. One that is this many margins away is
/// no jitter, and need not wait for the dwell time.
constexpr double margins_beyond_doubt = 3;

}  // namespace

void Crossings::take(const Moment& moment, std::string_view vehicle_id, const Regime& regime,
                     Findings& out) {
  if (!moment.position) return;
  if (!last_ || fences_of_ != regime.fences_of) {
    adopt_new_fences(last_ ? last_->value : *moment.position, vehicle_id, regime);
  }

  thread_local std::vector<const Fence*> around;  // Kept only to save its allocation.
  regime.fences->find_around(*moment.position, vehicle_id, fences_of_, around);
  speed_limit_kph_.reset();
  for (const Fence* fence : around) {
    visit_of(*fence);
    if (fence->speed_limit_kph &&
        (!speed_limit_kph_ || fence->speed_limit_kph < speed_limit_kph_)) {
      speed_limit_kph_ = fence->speed_limit_kph;
    }
  }
  auto next = around.begin();
  for (Visit& visit : visits_) {
    const bool is_within = next != around.end() && (*next)->id == visit.fence;
    const Fence* fence = is_within ? *next++ : regime.fences->find(visit.fence);
    if (fence != nullptr) follow(visit, *fence, is_within, moment, out);
  }
  std::erase_if(visits_, [](const Visit& visit) { return !visit.inside && !visit.crossing; });
  last_ = {moment.at, *moment.position};
}

Crossings::Visit& Crossings::visit_of(const Fence& fence) {
  const auto place = std::ranges::lower_bound(visits_, fence.id, {}, &Visit::fence);
  if (place != visits_.end() && place->fence == fence.id) return *place;
  return *visits_.insert(place, {.fence = fence.id});
}

// Drawing a geofence around a vehicle is no entry, and removing it is no exit.
void Crossings::adopt_new_fences(Position position, std::string_view vehicle_id,
                                 const Regime& regime) {
  std::erase_if(visits_, [&](const Visit& visit) {
    const Fence* fence = regime.fences->find(visit.fence);
    return fence == nullptr || !fence->is_set_at(regime.fences_of);
  });
  std::vector<const Fence*> around;
  regime.fences->find_around(position, vehicle_id, regime.fences_of, around);
  for (const Fence* fence : around) {
    if (!last_ || !fence->is_set_at(fences_of_)) visit_of(*fence).inside = true;
  }
  fences_of_ = regime.fences_of;
}

void Crossings::follow(Visit& visit, const Fence& fence, bool is_within, const Moment& moment,
                       Findings& out) {
  const Rules& rules = moment.rules;
  const Position position = *moment.position;
  const bool is_across = visit.inside
                             ? !is_within && fence.area.is_beyond(position, rules.geofence_margin_m)
                             : is_within;
  if (!is_across || !last_) {
    visit.crossing.reset();
    return;
  }
  if (!visit.crossing) visit.crossing = {{moment.at, position}, last_->at};
  const auto [first, after] = *visit.crossing;

  const bool is_uncertain = first.at - after > rules.max_gap;
  const auto is_far = [&] {
    const double far_m = margins_beyond_doubt * rules.geofence_margin_m;
    return visit.inside ? fence.area.is_beyond(position, far_m)
                        : distance_m(last_->value, position) > far_m;
  };
  if (moment.at - first.at < rules.geofence_dwell && !(is_uncertain && is_far())) return;

  const EventType type = visit.inside ? EventType::geofence_exit : EventType::geofence_enter;
  visit = {.fence = visit.fence, .inside = !visit.inside};
  if (!rules.raises(type)) return;
  out.events.push_back(
      {.as_of = moment.at,
       .type = type,
       .subject = fence.name,
       .started_at = first.at,
       .ended_at = first.at,
       .place = first.value,
       .details = details("geofence", fence.name, "uncertain", is_uncertain, "after", after)});
}

}  // namespace waybill::cloud
