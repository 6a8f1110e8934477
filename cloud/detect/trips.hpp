#pragma once

#include "cloud/detect/senses.hpp"

namespace waybill::cloud {

/// Finds trips, and gives their legs: each minute of driving, at each stop and at the end.
class Trips {
 public:
  /// `segment` is the start of the one that the moment is in.
  void take(const Moment& moment, Time segment, Findings& out);
  /// Begins a new leg.
  void begin_segment() {
    if (trip_) trip_->leg = {};
  }

  static auto fields(auto& self) {
    return std::tie(self.trip_, self.speed_, self.fix_, self.was_idle_);
  }

 private:
  /// How the vehicle has moved since its speed was last known.
  struct Step {
    double speed_kph = 0;
    Duration took{};
    std::int64_t distance_mm = 0;
  };
  /// A stop that may prove to be the end. What happens in it counts only if the trip goes on.
  struct Stop {
    LegTally tally;
    std::int64_t creep_mm = 0;

    static auto fields(auto& self) { return std::tie(self.tally, self.creep_mm); }
  };
  struct Odometer {
    std::int64_t metres = 0;
    /// When it last moved on, and what has been reckoned from speeds since.
    std::optional<Timed<std::int64_t>> reckoned_mm;

    static auto fields(auto& self) { return std::tie(self.metres, self.reckoned_mm); }
  };
  struct Trip {
    Time started_at{};
    std::optional<Position> start;
    Time reached_at{};  ///< During a stop, when that began.
    std::optional<Position> reached;
    LegTally leg;   ///< As last given.
    LegTally news;  ///< Since then.
    std::optional<Stop> stop;
    std::optional<Odometer> odometer;
    std::optional<std::int64_t> fuel;
    std::optional<std::int64_t> battery;

    LegTally& tally() { return stop ? stop->tally : news; }
    void reach(const Moment& moment);
    void read_gauges(const Moment& moment);
    void leave_stop();
    void report(Time segment, Findings& out);

    static auto fields(auto& self) {
      return std::tie(self.started_at, self.start, self.reached_at, self.reached, self.leg,
                      self.news, self.stop, self.odometer, self.fuel, self.battery);
    }
  };

  std::optional<Step> step_to(const Moment& moment);
  bool is_over(const Moment& moment) const;
  /// Returns whether the leg has changed enough to be given.
  bool drive(const Moment& moment, const Step& step);
  void end(Time segment, Findings& out);

  std::optional<Trip> trip_;
  std::optional<Timed<double>> speed_;
  std::optional<Timed<Position>> fix_;  ///< Stands in for speed, on a track that has none.
  std::optional<bool> was_idle_;
};

}  // namespace waybill::cloud
