#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "shared/model/time.hpp"

namespace waybill::net {

struct MqttOptions {
  std::string url;  ///< `mqtts://host:port` or `mqtt://host:port`.
  std::string client_id;
  std::filesystem::path ca;  ///< With `mqtts` the broker's certificate and host name are checked.
  std::filesystem::path certificate;
  std::filesystem::path key;
  std::string username;
  std::string password;
  std::vector<std::string> subscriptions;  ///< Made again at each connection.
  int subscription_qos = 0;
  /// How long the broker keeps the session, and queues for it, while we are away.
  Duration session_expiry{0};
  Duration keep_alive = std::chrono::seconds(60);
  Duration longest_backoff = std::chrono::seconds(30);
  /// While the broker's port cannot be reached at all, knock on it about this often, and cut the
  /// back-off short once it opens. Zero is never.
  Duration knock_every{0};
};

/// Throws the ConfigError that a client would for this URL.
void check_broker_url(std::string_view url);

/// These run on the client's threads. They must only hand work on: not block, publish or throw.
struct MqttEvents {
  std::function<void()> connected;  ///< And subscribed.
  /// The connection ended, or an attempt at one failed.
  std::function<void(std::string reason)> disconnected;
  std::function<void(std::string topic, std::string payload)> message;
};

/// An MQTT 5 client that keeps itself connected, with a jittered back-off that only a lasting
/// connection resets. Safe on any thread. No event comes after its destructor returns.
class MqttClient {
 public:
  /// Throws ConfigError for a bad URL or an unreadable file.
  MqttClient(MqttOptions options, MqttEvents events);
  ~MqttClient();

  /// Queues a message at QoS 0: only an answer from the other end proves anything. Returns false
  /// if there is no connection, or the queue is full or stuck.
  bool publish(const std::string& topic, std::string_view payload);

  /// Drops the connection and makes a new one, for a link that has gone silent.
  void reconnect();

 private:
  class Connection;
  std::unique_ptr<Connection> connection_;
};

}  // namespace waybill::net
