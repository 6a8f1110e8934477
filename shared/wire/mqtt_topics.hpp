#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace waybill::wire {

/// Bridges divide the gateways between them by shard.
inline constexpr unsigned shard_count = 64;

/// CRC-32 of the name, modulo `shard_count`.
unsigned shard_of(std::string_view gateway);

/// What a gateway publishes.
enum class Lane {
  shipments,  ///< `waybill/v1/up/<shard>/<gateway>`
  latest,     ///< `waybill/v1/live/<shard>/<gateway>`
};

std::string uplink_topic(Lane lane, std::string_view gateway);
/// The filter for one shard of a lane, or for all of them.
std::string uplink_filter(Lane lane, std::optional<unsigned> shard);
/// `waybill/v1/down/<gateway>`
std::string receipt_topic(std::string_view gateway);

struct Sender {
  Lane lane;
  std::string gateway;
};

/// The inverse of `uplink_topic`. The broker's ACL ties the name to the sender's certificate.
std::optional<Sender> sender_of(std::string_view topic);

}  // namespace waybill::wire
