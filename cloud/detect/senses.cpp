#include "cloud/detect/senses.hpp"

#include <algorithm>

namespace waybill::cloud {
namespace {

using namespace std::chrono_literals;

constexpr Duration slowest_pace = 15min;
constexpr Duration longest_doubt = 1min;
constexpr double speed_noise_kph = 3;

std::uint64_t digest_of(const Signals& signals) {
  std::uint64_t digest = signals.mask();
  for (const SignalInfo& about : catalogue) {
    digest =
        digest * 0x9E37'79B9'7F4A'7C15 + static_cast<std::uint64_t>(signals.steps(about.signal));
  }
  return digest;
}

std::optional<Position> position_of(const Signals& signals) {
  const Position position{static_cast<std::int32_t>(signals.steps(Signal::latitude)),
                          static_cast<std::int32_t>(signals.steps(Signal::longitude))};
  const bool is_whole = signals.has(Signal::latitude) && signals.has(Signal::longitude);
  return is_whole && position != Position{} ? std::optional(position) : std::nullopt;
}

template <class T>
void expire(std::optional<Timed<T>>& known, const Moment& moment) {
  if (known && moment.at - known->at > moment.patience) known.reset();
}

}  // namespace

Duration Senses::patience(const Rules& rules) const {
  const Duration pace = std::min(steps_[0], steps_[1]);
  return std::max(rules.max_gap, pace <= slowest_pace ? 2 * pace : 0ms);
}

Moment Senses::take(Time at, const Signals& signals, const Rules& rules) {
  Moment moment{.at = at,
                .signals = signals,
                .rules = rules,
                .patience = patience(rules),
                .position = position_of(signals)};

  const std::uint64_t digest = digest_of(signals);
  const bool is_repeat = last_ && last_->value == digest;
  if (last_) steps_ = {steps_[1], at - last_->at};
  if (steps_[1] > moment.patience) ignition_.reset();
  last_ = {at, digest};
  expire(speed_, moment);
  expire(position_, moment);
  expire(turning_, moment);

  take_speed(moment, is_repeat);
  if (moment.position) position_ = {at, *moment.position};
  if (position_) moment.known_position = position_->value;

  if (signals.has(Signal::engine_rpm)) turning_ = {at, signals.steps(Signal::engine_rpm) > 0};
  if (signals.has(Signal::ignition)) {
    ignition_ = signals.steps(Signal::ignition) != 0;
  } else if (ignition_ == false && moment.speed_kph >= rules.trip_start_kph) {
    ignition_.reset();  // It drives, so the "on" was missed.
  }
  moment.ignition_off = ignition_ == false;
  moment.engine_running = turning_ && !moment.ignition_off ? turning_->value : ignition_;
  return moment;
}

void Senses::take_speed(Moment& moment, bool is_repeat) {
  const std::optional<double> speed = moment.signals.get(Signal::speed_kph);
  if (!speed) {
    if (speed_) moment.known_speed_kph = speed_->value;
    return;
  }

  const bool is_moving = *speed >= moment.rules.rest_kph;
  if (speed_ && *speed == speed_->value) {
    // A steady speed is believable while the position moves on. Once both have stood still, the
    // speed is in doubt for a while, or until it changes.
    const bool has_stuck = is_repeat || (position_ && moment.position == position_->value);
    if (is_moving && has_stuck) speed_stuck_at_ = moment.at;
    if (speed_stuck_at_ && moment.at - *speed_stuck_at_ > longest_doubt) speed_stuck_at_.reset();
    speed_changed_at_ = std::max(speed_changed_at_, moment.at - 1s);
  } else {
    if (speed_) {
      // A value that is measured once a second may be reported ten times as often.
      const Duration span =
          std::min(moment.at - speed_changed_at_, std::max<Duration>(moment.at - speed_->at, 1s));
      const double possible_kph = moment.rules.sensor_fault_mps2 * 3.6 * seconds(span);
      moment.speed_jumped = std::abs(*speed - speed_->value) > possible_kph + speed_noise_kph;
    }
    speed_changed_at_ = moment.at;
    speed_stuck_at_.reset();
  }
  moment.speed_is_stale = speed_stuck_at_.has_value();
  speed_ = {moment.at, *speed};

  const bool is_frozen = is_repeat && is_moving && moment.position;
  if (!is_frozen) moment.speed_kph = moment.known_speed_kph = speed;
}

}  // namespace waybill::cloud
