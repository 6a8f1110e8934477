#pragma once

#include <string>

#include "shared/model/time.hpp"

namespace waybill::edge {

/// What the operating system knows about time. Tests stand in for it.
class MachineClock {
 public:
  virtual ~MachineClock() = default;

  /// Differs from one boot to the next.
  virtual std::string boot_id() const = 0;
  /// It never steps, and counts through suspension.
  virtual Duration since_boot() const = 0;
  /// It may say 1970, or the time of the last shutdown.
  virtual Time wall() const = 0;
  /// Whether NTP or the like keeps `wall` right.
  virtual bool synchronised() const = 0;
};

const MachineClock& linux_clock();

}  // namespace waybill::edge
