#pragma once

#include "edge/uplink/uplink.hpp"
#include "shared/net/mqtt_client.hpp"
#include "shared/runtime/event_loop.hpp"

namespace waybill::edge {

/// The uplink's way to the broker, over MQTT.
class BrokerLink final : public Link {
 public:
  /// These are called on the loop.
  struct Events {
    std::function<void()> connected;
    std::function<void()> disconnected;
    std::function<void(std::string_view)> receipt;
  };

  BrokerLink(EventLoop& loop, const std::string& gateway, Events events);

  /// Connects, in place of any connection that was made with other options.
  void connect(const net::MqttOptions& options);
  void send(wire::Lane lane, std::string_view message) override;
  void reconnect() override { client_->reconnect(); }

  /// Why there is no connection, if there is a known reason.
  const std::string& problem() const { return problem_; }

 private:
  EventLoop& loop_;
  std::string gateway_;
  Events events_;
  net::MqttOptions options_;
  std::string problem_;
  /// Expires with the client, so that its events that are still queued are dropped.
  std::shared_ptr<bool> current_;
  std::unique_ptr<net::MqttClient> client_;
};

}  // namespace waybill::edge
