#pragma once

#include "edge/clock/machine_clock.hpp"

namespace waybill::edge {

using namespace std::chrono_literals;

inline constexpr Time noon = std::chrono::sys_days(2027y / 1 / 1) + 12h;

/// A machine whose time passes when a test says so.
struct FakeMachine final : MachineClock {
  std::string boot = "first";
  Duration uptime = 10s;
  Time true_boot_time = noon - 10s;
  Duration wall_error{};
  bool has_ntp = true;

  Time true_now() const { return true_boot_time + uptime; }
  /// Boots again with no idea of the time.
  void boot_in_1970(const std::string& id) {
    true_boot_time = true_now();
    boot = id;
    uptime = 10s;
    wall_error = -true_boot_time.time_since_epoch();
    has_ntp = false;
  }

  std::string boot_id() const override { return boot; }
  Duration since_boot() const override { return uptime; }
  Time wall() const override { return true_now() + wall_error; }
  bool synchronised() const override { return has_ntp; }
};

}  // namespace waybill::edge
