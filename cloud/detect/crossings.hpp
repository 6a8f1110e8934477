#pragma once

#include "cloud/detect/rulebook.hpp"
#include "cloud/detect/senses.hpp"

namespace waybill::cloud {

/// Follows a vehicle in and out of geofences. It enters at the boundary and leaves a margin beyond
/// it, and either must last for the dwell time. Where it is first seen is no crossing.
class Crossings {
 public:
  void take(const Moment& moment, std::string_view vehicle_id, const Regime& regime, Findings& out);

  /// The lowest limit of the geofences that hold the last position, while that is known.
  std::optional<double> speed_limit_kph(const Moment& moment) const {
    return moment.known_position ? speed_limit_kph_ : std::nullopt;
  }

  static auto fields(auto& self) {
    return std::tie(self.visits_, self.last_, self.fences_of_, self.speed_limit_kph_);
  }

 private:
  /// The first position on the other side, and the time of the one before it.
  struct Crossing {
    Timed<Position> first;
    Time after{};

    static auto fields(auto& self) { return std::tie(self.first, self.after); }
  };
  /// A geofence that the vehicle is in, or is entering.
  struct Visit {
    std::int64_t fence = 0;
    bool inside = false;
    std::optional<Crossing> crossing;

    static auto fields(auto& self) { return std::tie(self.fence, self.inside, self.crossing); }
  };

  Visit& visit_of(const Fence& fence);
  void adopt_new_fences(Position position, std::string_view vehicle_id, const Regime& regime);
  void follow(Visit& visit, const Fence& fence, bool is_within, const Moment& moment,
              Findings& out);

  std::vector<Visit> visits_;  ///< By fence.
  std::optional<Timed<Position>> last_;
  Time fences_of_{};
  std::optional<double> speed_limit_kph_;
};

}  // namespace waybill::cloud
