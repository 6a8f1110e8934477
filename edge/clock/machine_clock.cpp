#include "edge/clock/machine_clock.hpp"

#include <sys/timex.h>

#include "shared/model/text.hpp"
#include "shared/runtime/files.hpp"
#include "shared/runtime/system.hpp"

namespace waybill::edge {
namespace {

class LinuxClock final : public MachineClock {
 public:
  std::string boot_id() const override {
    return std::string(trim(read_file("/proc/sys/kernel/random/boot_id")));
  }
  Duration since_boot() const override { return boot_clock(); }
  Time wall() const override { return wall_clock(); }
  bool synchronised() const override {
    timex query{};
    const int state = ::adjtimex(&query);
    return state >= 0 && state != TIME_ERROR;
  }
};

}  // namespace

const MachineClock& linux_clock() {
  static const LinuxClock clock;
  return clock;
}

}  // namespace waybill::edge
