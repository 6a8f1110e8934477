#include "edge/agent/broker_link.hpp"

#include <tuple>

#include "shared/runtime/log.hpp"

namespace waybill::edge {
namespace {

auto identity_of(const net::MqttOptions& options) {
  return std::tie(options.url, options.ca, options.certificate, options.key, options.keep_alive);
}

}  // namespace

BrokerLink::BrokerLink(EventLoop& loop, const std::string& gateway, Events events)
    : loop_(loop), gateway_(gateway), events_(std::move(events)) {}

void BrokerLink::connect(const net::MqttOptions& options) {
  if (client_ && identity_of(options) == identity_of(options_)) return;
  options_ = options;
  current_ = std::make_shared<bool>();
  const auto post = [this, current = std::weak_ptr(current_)](std::function<void()> task) {
    loop_.post([current, task = std::move(task)] {
      if (!current.expired()) task();
    });
  };
  net::MqttEvents events;
  events.connected = [this, post] {
    post([this] {
      log::info("connected to {}", options_.url);
      problem_.clear();
      events_.connected();
    });
  };
  events.disconnected = [this, post](const std::string& reason) {
    post([this, reason] {
      if (reason != problem_) log::warn("not connected to {}: {}", options_.url, reason);
      problem_ = reason;
      events_.disconnected();
    });
  };
  events.message = [this, post](const std::string& /*topic*/, std::string payload) {
    post([this, payload = std::move(payload)] { events_.receipt(payload); });
  };
  const bool replaces = client_ != nullptr;
  client_ = std::make_unique<net::MqttClient>(options_, std::move(events));
  if (replaces) events_.disconnected();
}

void BrokerLink::send(wire::Lane lane, std::string_view message) {
  client_->publish(wire::uplink_topic(lane, gateway_), message);
}

}  // namespace waybill::edge
