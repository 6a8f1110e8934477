#include "cloud/detect/hard_brake.hpp"

#include <algorithm>

#include "cloud/detect/details.hpp"

namespace waybill::cloud {
namespace {

using namespace std::chrono_literals;

/// Over less time, the last digit of a fast speed signal looks like an emergency stop.
constexpr Duration shortest_step = 500ms;
/// Lets 15.8 km/h per second count as the 4.4 m/s² that it rounds to.
constexpr double rounding_mps2 = 0.012;
/// Gaining this much ends a manoeuvre.
constexpr double speeding_up_kph = 3;

}  // namespace

void HardBrake::take(const Moment& moment, Findings& out) {
  const Rules& rules = moment.rules;
  if (manoeuvre_ && (moment.at - manoeuvre_->to.at > 2 * rules.hard_brake_max_step ||
                     moment.speed_kph > manoeuvre_->to.value + speeding_up_kph)) {
    manoeuvre_.reset();
  }
  if (!moment.speed_kph || moment.speed_is_stale) return;
  if (moment.speed_jumped) recent_ = {};

  const Timed<double> now{moment.at, *moment.speed_kph};
  const std::optional<Timed<double>> before = baseline(now.at);
  remember(now);
  if (!before || now.at - before->at > rules.hard_brake_max_step) return;
  const double mps2 = (before->value - now.value) / (3.6 * seconds(now.at - before->at));
  if (mps2 < rules.hard_brake_mps2 - rounding_mps2 || mps2 > rules.sensor_fault_mps2) return;
  if (!rules.raises(EventType::hard_brake)) return;

  if (!manoeuvre_ || before->at - manoeuvre_->to.at > rules.hard_brake_max_step) {
    manoeuvre_ = {.from = *before, .place = moment.known_position};
  }
  manoeuvre_->to = now;
  manoeuvre_->peak_mps2 = std::max(manoeuvre_->peak_mps2, std::round(mps2 * 100) / 100);
  out.events.push_back({.as_of = now.at,
                        .type = EventType::hard_brake,
                        .started_at = manoeuvre_->from.at,
                        .ended_at = now.at,
                        .place = manoeuvre_->place,
                        .details = details("from_kph", manoeuvre_->from.value, "to_kph", now.value,
                                           "peak_mps2", manoeuvre_->peak_mps2)});
}

std::optional<Timed<double>> HardBrake::baseline(Time now) const {
  for (const auto& speed : recent_) {
    if (speed && now - speed->at >= shortest_step) return speed;
  }
  return std::nullopt;
}

void HardBrake::remember(Timed<double> speed) {
  if (recent_[0] && unix_ms(recent_[0]->at) / 250 == unix_ms(speed.at) / 250) return;
  recent_ = {speed, recent_[0], recent_[1], recent_[2]};
}

}  // namespace waybill::cloud
