#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <string_view>

namespace waybill::cloud::api {

/// The latest messages of the live stream, from which a client that has fallen behind, or has come
/// back, catches up. It keeps two minutes' worth, up to a limit of bytes.
class LiveLog {
 public:
  /// How many changes the log had taken. A client is at the position of its last message.
  using Position = std::uint64_t;

  /// `epoch` tells this log's message ids from those of another process.
  LiveLog(std::uint64_t epoch, std::size_t max_bytes) : epoch_(epoch), max_bytes_(max_bytes) {}

  Position end() const { return end_; }

  /// `json` is on one line.
  void append_change(std::string_view json);
  /// Notes a change that was not recorded, past which no client can catch up.
  void append_gap();

  /// Every message after `position`, or nothing if some are no longer here.
  std::optional<std::string> since(Position position) const;
  /// The message that brings any client to `end`.
  std::string snapshot_message(std::string_view json) const;
  /// Where a `Last-Event-ID` leaves a client, if it is one of this log's.
  std::optional<Position> position_of(std::string_view id) const;

 private:
  std::string message(std::string_view event, std::string_view json) const;

  std::uint64_t epoch_;
  std::size_t max_bytes_;
  std::deque<std::string> messages_;
  std::size_t bytes_ = 0;
  Position end_ = 0;
};

}  // namespace waybill::cloud::api
