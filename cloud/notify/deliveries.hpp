#pragma once

#include <span>

#include "cloud/notify/message.hpp"
#include "cloud/notify/notify_settings.hpp"
#include "cloud/storage/postgres.hpp"

// The way of an alert from the outbox: it is routed to channels, composed into a message on each,
// and attempted until that is sent. Every step is committed before the next begins.
namespace waybill::cloud {

/// Gives some of the outbox's new alerts to the channels that take them. Returns whether it did.
bool route_alerts(pg::Connection& db, std::span<const Channel> channels);

/// The deliveries of one channel. It must not outlive its arguments.
class Deliveries {
 public:
  Deliveries(pg::Connection& db, const Channel& channel) : db_(db), channel_(channel) {}

  /// Whether this connection is now the only one that works on the channel, until it closes.
  bool claim();

  /// Makes a message of each alert that waits; in a flood, one digest a minute of them all.
  void compose();

  struct Due {
    Message message;
    std::int64_t attempts = 0;  ///< So far.
  };
  std::optional<Due> next_due();

  void mark_sent(const Message& message);
  /// Returns false if it has been tried for too long, and is given up.
  bool retry_later(const Message& message, const std::string& error, Duration wait);
  /// For a channel that has come back.
  void make_all_due();

  std::int64_t count_pending();

 private:
  pg::Connection& db_;
  const Channel& channel_;
};

}  // namespace waybill::cloud
