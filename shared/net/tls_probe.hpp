#pragma once

#include <optional>
#include <stop_token>
#include <string>

#include "shared/net/address.hpp"
#include "shared/net/mqtt_client.hpp"

namespace waybill::net {

struct BrokerFault {
  std::string reason;
  bool in_handshake = false;  ///< Finding it took a TLS handshake, which costs some kilobytes.
};

/// Paho does not say why it failed to connect. This makes the same TLS connection, sends
/// nothing over it, and says what is wrong, if it can tell within a few seconds.
std::optional<BrokerFault> probe_broker(const Address& broker, const MqttOptions& options,
                                        const std::stop_token& stop);

}  // namespace waybill::net
