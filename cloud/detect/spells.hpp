#pragma once

#include "cloud/detect/senses.hpp"

// The detectors of conditions that must last: each raises its event once the condition has held
// for long enough, and gives it again with its end.
namespace waybill::cloud {

/// A time during which a condition has held at every reading that could tell.
struct Spell {
  Time since{};
  Time seen_at{};  ///< The last reading that showed it.
  std::optional<Position> place;
  bool raised = false;

  static auto fields(auto& self) {
    return std::tie(self.since, self.seen_at, self.place, self.raised);
  }
};

class Idling {
 public:
  void take(const Moment& moment, Findings& out);

  static auto fields(auto& self) { return std::tie(self.spell_, self.sightings_); }

 private:
  void end(const Moment& moment, Time at, Findings& out);

  std::optional<Spell> spell_;
  std::uint8_t sightings_ = 0;  ///< Counts only as far as it matters.
};

class Speeding {
 public:
  /// `fence_limit_kph` is the lowest limit of the geofences that the vehicle is in.
  void take(const Moment& moment, std::optional<double> fence_limit_kph, Findings& out);

  static auto fields(auto& self) { return std::tie(self.spell_, self.speed_kph_, self.limit_kph_); }

 private:
  void report(const Moment& moment, std::optional<Time> ended_at, Findings& out) const;
  void end(const Moment& moment, Time at, Findings& out);

  std::optional<Spell> spell_;
  // At the moment of the greatest excess.
  double speed_kph_ = 0;
  double limit_kph_ = 0;
};

/// A fuel tank or a battery that runs low. The event lasts until it is filled again.
class LowLevel {
 public:
  struct Gauge {
    Signal signal;
    EventType type;
    double low_pct;
    double rearm_pct;
    Duration after;
  };

  void take(const Moment& moment, const Gauge& gauge, Findings& out);

  static auto fields(auto& self) { return std::tie(self.spell_, self.gaps_, self.level_pct_); }

 private:
  std::optional<Spell> spell_;
  std::uint8_t gaps_ = 0;  ///< In a row, with a low level on both sides.
  double level_pct_ = 0;   ///< When the event was raised.
};

}  // namespace waybill::cloud
