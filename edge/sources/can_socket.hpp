#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>

#include "shared/formats/can/frame.hpp"
#include "shared/model/result.hpp"
#include "shared/model/time.hpp"
#include "shared/runtime/files.hpp"

/// All that knows of SocketCAN.
namespace waybill::edge {

/// A non-blocking raw socket for classic and FD frames. With no filters, all frames pass.
Result<Descriptor> open_can_socket(const std::string& interface,
                                   std::span<const formats::can::Filter> filters);

/// Sends a classic frame, unless the interface cannot take one now.
bool send_can_frame(int fd, const formats::can::Frame& frame);

/// Reads frames many at a time, into buffers of its own.
class CanReceiver {
 public:
  /// `age` is how long ago the kernel got the frame.
  using Visit = std::function<void(const formats::can::Frame& frame, Duration age)>;

  struct Received {
    std::size_t frames = 0;     ///< Remote requests included, which are not visited.
    std::uint32_t dropped = 0;  ///< By the kernel, for a full queue, since the last call.
  };

  explicit CanReceiver(std::string interface);
  ~CanReceiver();

  /// Visits the frames that are waiting. After an error, the next call must be for a new socket.
  Result<Received> receive(int fd, const Visit& visit);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace waybill::edge
