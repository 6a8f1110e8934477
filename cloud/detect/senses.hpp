#pragma once

#include "cloud/detect/rules.hpp"
#include "shared/model/signals.hpp"

namespace waybill::cloud {

template <class T>
struct Timed {
  Time at{};
  T value{};

  static auto fields(auto& self) { return std::tie(self.at, self.value); }
};

/// One reading, screened, with what is still known from those before it.
struct Moment {
  Time at{};
  const Signals& signals;
  const Rules& rules;
  /// How long a value stays known: `max_gap`, or more for a source that always reports slowly.
  Duration patience{};

  std::optional<double> speed_kph;  ///< Of this reading, unless its feed is frozen.
  std::optional<double> known_speed_kph;
  /// The speed may be an old one that is being repeated, so it cannot time a change.
  bool speed_is_stale = false;
  /// No vehicle could have reached this speed from the last.
  bool speed_jumped = false;

  std::optional<Position> position;  ///< Of this reading.
  std::optional<Position> known_position;

  std::optional<bool> engine_running;
  bool ignition_off = false;
};

inline double seconds(Duration duration) {
  return static_cast<double>(duration.count()) / 1'000;
}

/// Turns readings, which may be partial or repeated, into moments. What it knows expires: unknown
/// is never zero, and never an old value either.
class Senses {
 public:
  /// Precondition: `at` is later than in any former call.
  Moment take(Time at, const Signals& signals, const Rules& rules);
  /// That of the next moment.
  Duration patience(const Rules& rules) const;

  static auto fields(auto& self) {
    return std::tie(self.last_, self.steps_, self.speed_, self.speed_changed_at_,
                    self.speed_stuck_at_, self.position_, self.turning_, self.ignition_);
  }

 private:
  void take_speed(Moment& moment, bool is_repeat);

  std::optional<Timed<std::uint64_t>> last_;  ///< A digest of the last reading's signals.
  std::array<Duration, 2> steps_{};           ///< Between the last three readings.
  std::optional<Timed<double>> speed_;
  Time speed_changed_at_{};  ///< Or a second before the last speed, if that is later.
  std::optional<Time> speed_stuck_at_;
  std::optional<Timed<Position>> position_;
  std::optional<Timed<bool>> turning_;
  std::optional<bool> ignition_;  ///< Often sent on change only, so it lasts until a gap.
};

}  // namespace waybill::cloud
