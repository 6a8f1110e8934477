#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>

#include "cloud/storage/kafka_message.hpp"
#include "shared/wire/envelope.hpp"

namespace waybill::cloud {

/// What the bridge decides, apart from any server. It owes nothing to anyone: whatever it drops or
/// forgets has no receipt, and so is sent again. One thread at a time.
class Relay {
 public:
  using Ticket = std::uint64_t;
  /// Hands a record to Kafka, or returns false. `settle` is to be called with its ticket.
  using Offer = std::function<bool(const kafka::Outgoing&, Ticket)>;

  /// How many messages of one gateway may wait for Kafka, so that none can crowd the others out.
  static constexpr std::size_t most_pending_per_gateway = 16;

  enum class Outcome {
    shipment,
    latest,
    malformed,  ///< Forwarded to become a dead letter, with no receipt.
    repeat,     ///< The same shipment is still on its way to Kafka.
    dropped,    ///< For its topic or size, or for lack of room.
  };
  Outcome take(std::string_view mqtt_topic, std::string_view payload, Time now, const Offer& offer);

  struct Answer {
    std::string mqtt_topic;
    std::string payload;
  };
  /// Takes Kafka's delivery report, and gives the receipt to send, if one is due.
  std::optional<Answer> settle(Ticket ticket, bool delivered, Time now);

  /// When the message that has waited longest came.
  std::optional<Time> waiting_since() const;
  std::size_t pending() const { return pending_.size(); }

 private:
  struct Pending {
    std::string gateway;
    wire::Token token;
    Time received_at;
  };

  Ticket last_ticket_ = 0;
  std::map<Ticket, Pending> pending_;
  std::map<std::string, std::vector<wire::Token>> tokens_;  ///< Those pending, by gateway.
};

}  // namespace waybill::cloud
