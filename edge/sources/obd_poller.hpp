#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "shared/formats/can/obd.hpp"
#include "shared/model/time.hpp"

namespace waybill::edge {

/// Decides when to ask for which OBD-II PID. A request keeps a vehicle's controllers awake, so:
///
/// - while the engine turns or the vehicle moves, it asks for everything;
/// - after that it asks only whether the engine has started again, as it will at a traffic light,
///   and stops when nothing answers or after two minutes;
/// - once stopped, it asks on a timer only if given `recheck`. It starts again when the bus wakes
/// from silence of its
///   own accord, or when another input shows that the vehicle is running.
///
/// Times are on a clock that never steps.
class ObdPoller {
 public:
  static constexpr Duration period{100};  ///< At which to call `next`.

  ObdPoller(const std::vector<std::uint8_t>& pids, Duration now,
            std::optional<Duration> recheck = {});

  /// Takes every frame on the bus.
  void hear(const formats::can::Frame& frame, Duration now);
  void note_running(Duration now) { running_at_ = woke_at_ = now; }
  /// The PID to ask for now, if any.
  std::optional<std::uint8_t> next(Duration now);

 private:
  struct Question {
    std::uint8_t pid = 0;
    bool shows_running = false;
    std::optional<Duration> asked_at;
  };

  std::vector<Question> questions_;
  std::optional<Duration> recheck_;
  std::optional<Duration> running_at_;
  Duration woke_at_;  ///< Or was last running.
  Duration answered_at_;
  Duration bus_busy_at_;
};

}  // namespace waybill::edge
