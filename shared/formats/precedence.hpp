#pragma once

#include <cstdint>
#include <limits>
#include <optional>

#include "shared/model/signals.hpp"
#include "shared/model/time.hpp"

namespace waybill::formats {

/// The shortest interval at which a signal of a bus can be sampled.
inline constexpr Duration finest_interval{100};

/// Whether a signal changes from one second to the next, so that an old value says nothing.
/// No signal, here and below, stands for one outside the catalogue.
constexpr bool is_fleeting(std::optional<Signal> signal) {
  return signal == Signal::speed_kph || signal == Signal::latitude || signal == Signal::longitude ||
         signal == Signal::heading_deg || signal == Signal::altitude_m ||
         signal == Signal::engine_rpm;
}

/// How long the best supplier of a signal may be silent before the next one stands in.
constexpr Duration patience_for(std::optional<Signal> signal) {
  return std::chrono::seconds(is_fleeting(signal) ? 2 : 60);
}

/// Chooses among the suppliers of one signal. The lowest rank that is still heard has the say.
class Precedence {
 public:
  /// Notes a value from `rank`, and says whether it counts.
  bool admit(std::uint32_t rank, Time at, Duration patience) {
    if (rank > holder_ && std::chrono::abs(at - heard_at_) <= patience) return false;
    holder_ = rank;
    heard_at_ = at;
    return true;
  }

 private:
  std::uint32_t holder_ = std::numeric_limits<std::uint32_t>::max();
  Time heard_at_{};
};

}  // namespace waybill::formats
