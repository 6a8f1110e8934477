#pragma once

#include <deque>
#include <optional>
#include <vector>

#include "shared/model/time.hpp"

namespace waybill::edge {

/// Keeps sampling from hiding a hard brake, and from making one up.
///
/// One speed a second can split a brake in two halves that each look mild; and a speed that is
/// stamped with the start of its second can make a mild one look hard. So while the speed falls
/// fast, it is sent more often, and at the times when it was measured.
class BrakeKeeper {
 public:
  struct Speed {
    Time at;
    double kph = 0;
  };

  explicit BrakeKeeper(double brake_ms2) : kph_per_second_(brake_ms2 * 3.6) {}

  /// Takes every speed that is measured.
  void add(Speed speed);
  /// The speeds that follow come from another sensor, so a step between the two is no brake.
  void change_sensor() { recent_.clear(); }
  /// The speeds to send, in order, for the sampling step that began at `start`. `sampled` is the
  /// one that the sampling rule chose, if any.
  std::vector<Speed> settle(Time start, std::optional<Speed> sampled);

 private:
  struct Sent {
    Speed measured;
    Time stamped;
  };

  bool falls_fast(double from_kph, double to_kph, Duration over) const;
  void keep(Speed speed);

  double kph_per_second_;
  std::deque<Speed> recent_;
  std::vector<Speed> kept_;
  std::optional<Sent> last_;
};

}  // namespace waybill::edge
