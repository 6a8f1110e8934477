#pragma once

#include <string>

#include "edge/sources/device.hpp"

namespace waybill::edge {

/// Reads lines from a device as they come: the part that `serial` and `gpsd` share. Fixes in them
/// are offered to the gateway's clock.
class LineSource final : public Source {
 public:
  struct Options {
    SourceSettings source;
    std::string device;  ///< Its name, for messages.
    OpenDevice open;
    /// Sent over a socket, once the other side has spoken.
    std::string greeting;
  };

  LineSource(EventLoop& loop, Intake& intake, Options options);

 private:
  enum class More { follows, not_soon };

  void read();
  void deliver(std::string_view lines, More more);
  void settle_times(Records& records, const formats::Context& context);

  Intake& intake_;
  Options options_;
  bool greeted_ = false;
  std::string unfinished_;
  Timer quiet_;
  Device device_;
};

}  // namespace waybill::edge
