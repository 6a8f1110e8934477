#pragma once

#include <deque>

#include "edge/buffer/buffer.hpp"
#include "shared/runtime/backoff.hpp"
#include "shared/wire/mqtt_topics.hpp"

namespace waybill::edge {

struct UplinkSettings {
  Duration interval = std::chrono::seconds(1);  ///< The least between shipments with no backlog.
  Duration heartbeat = std::chrono::seconds(60);
};

/// The way to the broker. Neither call may come back into the uplink.
class Link {
 public:
  virtual ~Link() = default;
  /// It promises nothing: only a receipt does.
  virtual void send(wire::Lane lane, std::string_view message) = 0;
  virtual void reconnect() = 0;
};

struct UplinkTotals {
  std::uint64_t shipments = 0;  ///< Heartbeats included.
  std::uint64_t bytes = 0;
  std::uint64_t receipts = 0;
  std::uint64_t timeouts = 0;
  std::uint64_t connections = 0;
};

/// Decides what to ship and when. It has no thread, socket or timer: call `poll` after each event,
/// after each append, and when the wait that it last returned is over.
///
/// One shipment is out at a time, and each is the oldest that the buffer holds, so first copies
/// arrive in order. When a receipt is overdue, empty envelopes probe the way, and the data goes
/// again once one is answered: a bridge that is down costs next to no SIM data.
class Uplink {
 public:
  Uplink(Buffer& buffer, GatewayClock& clock, Link& link, UplinkSettings settings, Chance chance);

  void configure(UplinkSettings settings) { settings_ = settings; }
  /// From now on nothing waits for the interval, as when the agent is about to stop.
  void hurry() { hurried_ = true; }

  void connected();
  void disconnected();
  void receive(std::string_view receipt);
  /// Does what is due. Returns how long it is until something else may be.
  Duration poll();

  bool is_connected() const { return connected_at_.has_value(); }
  /// Connected, with no receipt overdue.
  bool is_healthy() const { return is_connected() && !probing_; }
  /// Whether all that the buffer has to tell has a receipt.
  bool is_drained() const { return buffer_.totals().parcels == 0 && !buffer_.has_news(); }
  /// How long ago the last receipt came.
  std::optional<Duration> since_receipt() const;
  const UplinkTotals& totals() const { return totals_; }

 private:
  struct Attempt {
    wire::Token token{};
    Cover cover;
    Duration sent_at{};
    std::uint64_t bytes = 0;
    bool filled_budget = false;
  };

  Duration next_shipment_at() const;
  void ship(Cargo cargo);
  void send_latest_values();
  void time_out();
  void adapt(const Attempt& attempt, Duration round_trip);

  Buffer& buffer_;
  GatewayClock& clock_;
  Link& link_;
  UplinkSettings settings_;
  Chance chance_;
  bool hurried_ = false;

  std::optional<Duration> connected_at_;
  std::optional<Duration> last_receipt_at_;
  int short_connections_ = 0;  ///< In a row, each after it had worked.

  std::deque<Attempt> attempts_;        ///< Those with no receipt yet, oldest first.
  std::optional<Duration> overdue_at_;  ///< Set while the newest attempt is awaited.
  std::optional<Duration> give_up_at_;  ///< When silence means that the connection is dead.
  bool probing_ = false;
  bool ship_at_once_ = false;
  Duration last_shipment_at_{};
  Duration last_sent_at_{};  ///< Of anything, a heartbeat or a probe too.
  Backoff patience_;
  Duration longest_silence_;

  std::uint64_t budget_;
  std::uint64_t bytes_per_second_;

  Position latest_through_ = 0;
  Duration next_latest_at_{};
  std::uint64_t owed_to_backlog_ = 0;  ///< Bytes to ship before latest values may go again.
  UplinkTotals totals_;
};

}  // namespace waybill::edge
