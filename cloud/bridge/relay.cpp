#include "cloud/bridge/relay.hpp"

#include <algorithm>

#include "cloud/storage/topics.hpp"
#include "shared/wire/mqtt_topics.hpp"

namespace waybill::cloud {

Relay::Outcome Relay::take(std::string_view mqtt_topic, std::string_view payload, Time now,
                           const Offer& offer) {
  const auto sender = wire::sender_of(mqtt_topic);
  if (!sender || payload.size() > wire::max_shipment_bytes) return Outcome::dropped;

  Outcome outcome = Outcome::latest;
  wire::Token token = wire::Token::none;
  if (sender->lane == wire::Lane::shipments) {
    const auto read = wire::read_token(payload);
    outcome = read ? Outcome::shipment : Outcome::malformed;
    if (read) token = *read;
  }
  if (const auto waiting = tokens_.find(sender->gateway); waiting != tokens_.end()) {
    const auto& tokens = waiting->second;
    if (token != wire::Token::none && std::ranges::count(tokens, token) > 0) return Outcome::repeat;
    if (tokens.size() >= most_pending_per_gateway) return Outcome::dropped;
  }

  const char* topic = outcome == Outcome::latest ? topics::live : topics::raw;
  if (!offer({topic, sender->gateway, payload, to_headers({sender->gateway, now})},
             ++last_ticket_)) {
    return Outcome::dropped;
  }
  pending_[last_ticket_] = {sender->gateway, token, now};
  tokens_[sender->gateway].push_back(token);
  return outcome;
}

std::optional<Relay::Answer> Relay::settle(Ticket ticket, bool delivered, Time now) {
  const auto entry = pending_.extract(ticket);
  if (!entry) return std::nullopt;
  const Pending& settled = entry.mapped();
  auto& tokens = tokens_[settled.gateway];
  tokens.erase(std::ranges::find(tokens, settled.token));
  if (tokens.empty()) tokens_.erase(settled.gateway);

  if (!delivered || settled.token == wire::Token::none) return std::nullopt;
  return Answer{wire::receipt_topic(settled.gateway),
                wire::encode(wire::Receipt{settled.token, now})};
}

std::optional<Time> Relay::waiting_since() const {
  if (pending_.empty()) return std::nullopt;
  return pending_.begin()->second.received_at;
}

}  // namespace waybill::cloud
