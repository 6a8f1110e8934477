#pragma once

#include <functional>
#include <optional>
#include <string>

#include "edge/sources/source.hpp"
#include "shared/model/result.hpp"
#include "shared/runtime/backoff.hpp"
#include "shared/runtime/files.hpp"

namespace waybill::edge {

/// Opens a device or a socket, non-blocking.
using OpenDevice = std::function<Result<Descriptor>()>;

/// `what: ` and the text for `errno`.
Error system_failure(std::string_view what);

/// Keeps open something that can be absent, be unplugged and come back. While it is away, that is
/// the source's problem. The first try is made from the loop.
class Device {
 public:
  /// `name` stands in messages.
  Device(EventLoop& loop, Intake& intake, std::string name, OpenDevice open,
         std::function<void()> readable);

  /// Negative while it is away.
  int fd() const { return fd_.get(); }
  /// Closes it, and tries again after a while.
  void lose(const Error& why);

  // For a reader that looks in its own time while there is much to read.
  void stop_watching() { watch_.reset(); }
  void watch() { watch_.emplace(loop_, fd_.get(), readable_); }

 private:
  void try_to_open();

  EventLoop& loop_;
  Intake& intake_;
  std::string name_;
  OpenDevice open_;
  std::function<void()> readable_;
  Backoff backoff_{Duration(200), Duration(2'000)};
  Timer timer_;
  Descriptor fd_;
  std::optional<ReadWatch> watch_;
};

}  // namespace waybill::edge
