#pragma once

#include "cloud/detect/crossings.hpp"
#include "cloud/detect/hard_brake.hpp"
#include "cloud/detect/spells.hpp"
#include "cloud/detect/trips.hpp"

namespace waybill::cloud {

/// Time is cut into segments of this length, with a checkpoint at the start of each that has
/// readings. It is the least that a late reading causes to be recomputed.
inline constexpr Duration segment_length = std::chrono::minutes(5);

/// All the detectors of one track. What they give depends only on the readings and the rulebook.
class Detector {
 public:
  explicit Detector(std::string vehicle_id) : vehicle_id_(std::move(vehicle_id)) {}

  /// Readings must come in order of time, one for each instant.
  void take(Time at, const Signals& signals, const Rulebook& rulebook, Findings& out) {
    if (is_past_segment(at)) begin_segment(at, out);
    detect(at, signals, rulebook, out);
  }

  /// Whether a reading at that time would begin a segment.
  bool is_past_segment(Time at) const { return !segment_ || at >= *segment_ + segment_length; }
  /// Begins the segment that `at` is in, and unless that is the first, gives its checkpoint.
  void begin_segment(Time at, Findings& out);

  /// What a silence from the last reading until `now` has ended: all that the next reading would
  /// then report, whatever it holds. It is dated `dusk`, and leaves the state as it was.
  Findings ending(Time last, Time now, const Rulebook& rulebook) const;

  /// Returns false, and starts afresh, if the state is damaged or of another version.
  bool restore(std::string_view state);
  /// Must be called before it is given another rulebook.
  void forget_rulebook() { regime_ = {}; }

  /// Changing what any `fields` lists needs a new `state_version`.
  static auto fields(auto& self) {
    return std::tie(self.segment_, self.senses_, self.hard_brake_, self.idling_, self.crossings_,
                    self.speeding_, self.fuel_, self.battery_, self.trips_);
  }

 private:
  void detect(Time at, const Signals& signals, const Rulebook& rulebook, Findings& out);

  std::string vehicle_id_;
  Regime regime_;

  std::optional<Time> segment_;
  Senses senses_;
  HardBrake hard_brake_;
  Idling idling_;
  Crossings crossings_;
  Speeding speeding_;
  LowLevel fuel_;
  LowLevel battery_;
  Trips trips_;
};

}  // namespace waybill::cloud
