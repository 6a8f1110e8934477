#pragma once

#include <functional>
#include <optional>

#include "shared/runtime/event_loop.hpp"
#include "shared/runtime/files.hpp"

namespace waybill::edge {

/// A socket beside the buffer, which gives whoever connects the agent's status and closes. Make it
/// only while holding the buffer, since it replaces whatever socket is there.
class StatusSocket {
 public:
  StatusSocket(EventLoop& loop, const std::filesystem::path& buffer,
               std::function<std::string()> status);
  ~StatusSocket();

 private:
  std::filesystem::path path_;
  Descriptor socket_;
  ReadWatch watch_;
};

/// What the agent of that buffer says, or nothing if none is running.
std::optional<std::string> ask_status(const std::filesystem::path& buffer);

/// Sends a line such as `READY=1` to systemd, if systemd is listening.
void notify_systemd(std::string_view state);

}  // namespace waybill::edge
