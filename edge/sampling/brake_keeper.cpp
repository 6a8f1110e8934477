#include "edge/sampling/brake_keeper.hpp"

#include <algorithm>
#include <utility>

namespace waybill::edge {
namespace {

using namespace std::chrono_literals;

constexpr Duration window = 1s;
constexpr Duration longest_gap = 3s;  ///< Speeds further apart say nothing of a brake.
/// Over a shorter time, a sensor's smallest step would look like a brake.
constexpr Duration least_spacing = 250ms;

}  // namespace

void BrakeKeeper::add(Speed speed) {
  if (!recent_.empty() && speed.at <= recent_.back().at) return;
  while (!recent_.empty() &&
         speed.at - recent_.front().at > (recent_.size() > 1 ? window : longest_gap)) {
    recent_.pop_front();
  }
  const bool braking = std::ranges::any_of(recent_, [&](Speed earlier) {
    return falls_fast(earlier.kph, speed.kph, std::max(speed.at - earlier.at, window));
  });
  recent_.push_back(speed);
  if (!braking) return;
  for (const Speed each : recent_) keep(each);
}

std::vector<BrakeKeeper::Speed> BrakeKeeper::settle(Time start, std::optional<Speed> sampled) {
  if (sampled && kept_.empty()) {
    if (last_ && (start <= last_->stamped ||
                  falls_fast(last_->measured.kph, sampled->kph, start - last_->stamped))) {
      keep(*sampled);
    } else {
      kept_.push_back({start, sampled->kph});
      last_ = {*sampled, start};
    }
  }
  return std::exchange(kept_, {});
}

bool BrakeKeeper::falls_fast(double from_kph, double to_kph, Duration over) const {
  return from_kph - to_kph >= kph_per_second_ * std::chrono::duration<double>(over).count();
}

void BrakeKeeper::keep(Speed speed) {
  if (last_) {
    // The speed before the brake is sent again if it was stamped early, to mark the true start.
    const bool restates = speed.at == last_->measured.at && speed.at > last_->stamped;
    if (!restates && speed.at < last_->measured.at + least_spacing) return;
  }
  kept_.push_back(speed);
  last_ = {speed, speed.at};
}

}  // namespace waybill::edge
