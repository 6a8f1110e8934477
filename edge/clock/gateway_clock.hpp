#pragma once

#include <optional>
#include <string_view>

#include "edge/clock/machine_clock.hpp"
#include "shared/model/records.hpp"

namespace waybill::edge {

/// No true present is earlier. A receiver that missed a week rollover says so, as does an old log.
inline constexpr Time earliest_present = std::chrono::sys_days(std::chrono::year(2025) / 1 / 1);

/// The gateway's time: the time since boot, plus an offset once something has told it the date.
/// A step of the system clock moves it only if there is reason to believe that clock.
class GatewayClock {
 public:
  /// Who set it, from the least believed to the most.
  enum class Authority { none, set_by_hand, gnss, receipt, system };

  explicit GatewayClock(const MachineClock& machine);

  const MachineClock& machine() const { return machine_; }
  Duration since_boot() const { return machine_.since_boot(); }
  /// It counts from boot, as if from 1970, until the offset is known.
  Time now() const { return Time(since_boot() + offset_.value_or(Duration(0))); }
  std::optional<Duration> offset() const { return offset_; }
  std::string_view authority() const;

  /// Believes the system clock even when nothing synchronises it, as with a battery-backed one.
  void trust_system(bool trust);
  /// Looks at the system clock. Call it about once a second.
  void observe();
  void offer_gnss(Time time);
  /// `time` was read at some moment between `asked`, a time since boot, and now.
  void offer_receipt(Time time, Duration asked);

 private:
  Duration system_offset() const;
  void offer(Authority authority, Duration offset, Duration tolerance);

  const MachineClock& machine_;
  bool trust_system_ = false;
  std::optional<Duration> offset_;
  Authority authority_ = Authority::none;
  Duration confirmed_at_{};
  Duration last_system_offset_;
};

/// Whether a time from the gateway's clock counts from boot.
constexpr bool counts_from_boot(Time time) {
  return time < std::chrono::sys_days(std::chrono::year(2000) / 1 / 1);
}

/// Adds a boot's offset to each measurement time that the gateway's clock gave before it knew it.
void correct_measurement_times(Records& records, Duration offset);

}  // namespace waybill::edge
