#include "shared/net/mqtt_client.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <mqtt/async_client.h>
#include <netinet/in.h>
#include <netinet/tcp.h>

#include <condition_variable>
#include <mutex>
#include <shared_mutex>
#include <thread>

#include "shared/model/text.hpp"
#include "shared/net/address.hpp"
#include "shared/net/tls_probe.hpp"
#include "shared/runtime/backoff.hpp"
#include "shared/runtime/config_error.hpp"
#include "shared/runtime/files.hpp"
#include "shared/runtime/system.hpp"

namespace waybill::net {
namespace {

using namespace std::chrono_literals;
using Steady = std::chrono::steady_clock;

constexpr auto handshake_limit = 30s;
/// A connection that ends sooner is more likely a clash of two clients than a link that came back.
constexpr auto lasting_connection = 15s;
constexpr Duration knock_limit = 1s;
/// A fault in the certificates lasts, and looking for it costs a metered link a second handshake.
constexpr auto between_handshake_probes = 10min;
/// Destroying another client takes far less, unless it is waiting for Paho to look a name up.
constexpr auto publish_wait_limit = 100ms;
constexpr int max_queued_messages = 10'000;
/// The message is still waiting after this long only if Paho's sender missed its wake-up, or if the
/// link is slow, when one more small packet does no harm.
constexpr auto sender_overslept = 10ms;

struct Broker {
  bool tls = false;
  Address address;
};

Broker parse_url(std::string_view url) {
  const std::string scheme = lower_case(url.substr(0, url.find("://")));
  if (url.find("://") == std::string_view::npos || (scheme != "mqtt" && scheme != "mqtts")) {
    throw ConfigError("an MQTT broker's URL must start with mqtts:// or mqtt://");
  }
  std::string rest(url.substr(scheme.size() + 3));
  if (rest.ends_with('/')) rest.pop_back();
  if (rest.find('@') != std::string::npos) {
    throw ConfigError("an MQTT broker's URL cannot hold a user name or password");
  }
  const bool tls = scheme == "mqtts";
  if (rest.ends_with(']') || rest.find(':') == std::string::npos) rest += tls ? ":8883" : ":1883";
  const auto address = parse_address(rest);
  if (!address) throw ConfigError(address.error().message);
  return {tls, *address};
}

/// Paho's words for a failure before the broker's answer, unless it was a time-out. Which of them
/// a refused certificate gets depends on a race.
bool is_vague(std::string_view reason) {
  return reason.starts_with("TCP") && !reason.ends_with("timeout");
}

/// Paho leaves Nagle's algorithm on, which holds a message back for 40 ms, and gives no way to its
/// socket. So this finds the process's connections to the broker's port.
void send_without_delay(std::uint16_t port) {
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd", ignored)) {
    const int fd = std::stoi(entry.path().filename());
    sockaddr_in6 peer{};  // An IPv4 address has its port in the same place.
    socklen_t size = sizeof peer;
    if (::getpeername(fd, reinterpret_cast<sockaddr*>(&peer), &size) == 0 &&
        ntohs(peer.sin6_port) == port) {
      const int on = 1;
      ::setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    }
  }
}

/// Paho's `is_complete` would read the token without its lock.
bool is_pending(mqtt::token& token) {
  try {
    return !token.try_wait();
  } catch (const mqtt::exception&) {
    return false;
  }
}

/// Paho keeps one list of commands for all its clients, and destroys a client without taking that
/// list's lock. So each call that adds a command shares this one, and destruction holds it alone.
std::shared_timed_mutex commands_mutex;

mqtt::token_ptr add_command(const auto& call) {
  const std::shared_lock lock(commands_mutex);
  return call();
}

struct DestroyAlone {
  void operator()(mqtt::async_client* client) const {
    const std::lock_guard lock(commands_mutex);
    delete client;
  }
};
using PahoClient = std::unique_ptr<mqtt::async_client, DestroyAlone>;

}  // namespace

void check_broker_url(std::string_view url) {
  parse_url(url);
}

/// Paho's own reconnection waits on the wall clock and forgets its back-off, so one thread of ours
/// makes each attempt, on a new Paho client that inherits no queue from the last.
class MqttClient::Connection {
 public:
  Connection(MqttOptions options, MqttEvents events)
      : options_(std::move(options)), events_(std::move(events)), broker_(parse_url(options_.url)) {
    try {
      for (const auto& file : {options_.ca, options_.certificate, options_.key}) {
        if (!file.empty()) open_file(file, O_RDONLY);
      }
    } catch (const std::system_error& error) {
      throw ConfigError(error.what());
    }
    supervisor_ = std::jthread([this](std::stop_token stop) { supervise(stop); });
  }

  bool publish(const std::string& topic, std::string_view payload) {
    const std::lock_guard use(use_mutex_);
    if (usable_ == nullptr) return false;
    // On the wall clock, since ThreadSanitizer does not see a timed lock on any other.
    const std::shared_lock adding(commands_mutex,
                                  std::chrono::system_clock::now() + publish_wait_limit);
    if (!adding) return false;
    try {
      auto token = usable_->publish(topic, payload.data(), payload.size(), 0, false);
      const std::lock_guard lock(mutex_);
      if (!std::exchange(last_published_, std::move(token))) changed_.notify_all();
      return true;
    } catch (const mqtt::exception&) {
      return false;
    }
  }

  /// Ends the present attempt or connection. The first reason stands.
  void end(std::string reason) {
    const std::lock_guard lock(mutex_);
    if (ended_.empty()) ended_ = std::move(reason);
    changed_.notify_all();
  }

 private:
  void supervise(const std::stop_token& stop) {
    Backoff backoff(std::min<Duration>(500ms, options_.longest_backoff), options_.longest_backoff);
    PahoClient client = make_client();
    while (!stop.stop_requested()) {
      std::string reason;
      try {
        connect(*client, stop);
        port_is_shut_ = false;
        fault_.reset();
        const auto since = Steady::now();
        reason = stay_connected(*client, stop);
        if (Steady::now() - since >= lasting_connection) backoff.reset();
      } catch (const mqtt::exception& error) {
        reason = error.get_message().empty() ? error.what() : error.get_message();
        if (broker_.tls && is_vague(reason)) reason = explain(reason, stop);
      } catch (const std::exception& error) {
        reason = error.what();
      }
      offer(nullptr);
      if (stop.stop_requested()) return;
      // The new one first: Paho stops its threads, slowly, whenever the process has no client.
      client = make_client();
      if (events_.disconnected) events_.disconnected(reason);
      back_off(backoff.next(random_id()), stop);
      const std::lock_guard lock(mutex_);
      ended_.clear();
      last_published_.reset();
    }
  }

  /// The back-off spares a broker that is there, and the handshakes' data. Neither is at stake
  /// while there is no way to it, and a link that returns should be used at once.
  void back_off(Duration wait, const std::stop_token& stop) {
    const auto until = Steady::now() + wait;
    const auto sleep_until = [&](Steady::time_point end) {
      std::unique_lock lock(mutex_);
      changed_.wait_until(lock, stop, std::min(end, until), [] { return false; });
      return end < until && !stop.stop_requested();
    };
    const Duration every = options_.knock_every;
    const auto is_shut = [&] { return !is_reachable(broker_.address, knock_limit); };
    // What the last knock found still stands, or a port that opened just now would go unnoticed.
    port_is_shut_ = port_is_shut_ || (every > 0s && wait > every && is_shut());
    if (!port_is_shut_) return void(sleep_until(until));
    while (port_is_shut_ && sleep_until(Steady::now() + Backoff(every, every).next(random_id()))) {
      port_is_shut_ = is_shut();
    }
  }

  /// The cause of a failure to connect, or else Paho's words for it.
  std::string explain(const std::string& failure, const std::stop_token& stop) {
    if (!fault_ || !fault_->in_handshake || Steady::now() - probed_at_ > between_handshake_probes) {
      fault_ = probe_broker(broker_.address, options_, stop);
      probed_at_ = Steady::now();
    }
    return fault_ ? fault_->reason : failure;
  }

  PahoClient make_client() {
    mqtt::create_options create(MQTTVERSION_5);
    create.set_max_buffered_messages(max_queued_messages);
    PahoClient client(
        new mqtt::async_client((broker_.tls ? "ssl://" : "tcp://") + broker_.address.text(),
                               options_.client_id, create, nullptr));
    client->set_message_callback([this](const mqtt::const_message_ptr& message) {
      if (events_.message) events_.message(message->get_topic(), message->get_payload());
    });
    client->set_connection_lost_handler([this](const std::string&) { end("connection lost"); });
    client->set_disconnected_handler([this](const mqtt::properties&, mqtt::ReasonCode code) {
      end("the broker closed the connection: " + mqtt::exception::reason_code_str(code));
    });
    return client;
  }

  void connect(mqtt::async_client& client, const std::stop_token& stop) {
    // Paho looks the name up under the lock of all clients, so a dead resolver would stop them all.
    if (const auto found = look_up(broker_.address); !found) {
      throw std::runtime_error("cannot reach the broker: " + found.error().message);
    }
    if (stop.stop_requested()) throw std::runtime_error("stopping");
    // Paho's copy of these options points back into them, so they must outlive the call.
    mqtt::connect_options connect;
    connect.set_mqtt_version(MQTTVERSION_5);
    connect.set_clean_session(false);
    connect.set_clean_start(options_.session_expiry == Duration::zero());
    connect.set_keep_alive_interval(options_.keep_alive);
    connect.set_connect_timeout(handshake_limit);
    if (options_.session_expiry > Duration::zero()) {
      const auto seconds = static_cast<std::int32_t>(options_.session_expiry / 1s);
      connect.set_properties({{mqtt::property::SESSION_EXPIRY_INTERVAL, seconds}});
    }
    if (!options_.username.empty()) connect.set_user_name(options_.username);
    if (!options_.password.empty()) connect.set_password(options_.password);
    if (broker_.tls) {
      mqtt::ssl_options tls;
      if (!options_.ca.empty()) tls.set_trust_store(options_.ca);
      if (!options_.certificate.empty()) tls.set_key_store(options_.certificate);
      if (!options_.key.empty()) tls.set_private_key(options_.key);
      tls.set_enable_server_cert_auth(true);
      tls.set_verify(true);
      connect.set_ssl(tls);
    }

    const auto deadline = Steady::now() + handshake_limit;
    const auto await = [&](const mqtt::token_ptr& token) {
      while (!token->wait_for(100ms)) {
        if (stop.stop_requested() || Steady::now() > deadline) {
          throw std::runtime_error("the broker did not answer");
        }
      }
    };
    await(add_command([&] { return client.connect(connect); }));
    send_without_delay(broker_.address.port);
    for (const std::string& filter : options_.subscriptions) {
      await(add_command([&] { return client.subscribe(filter, options_.subscription_qos); }));
    }
  }

  /// Returns why the connection ended.
  std::string stay_connected(mqtt::async_client& client, const std::stop_token& stop) {
    offer(&client);
    if (events_.connected) events_.connected();
    std::unique_lock lock(mutex_);
    const auto has_ended = [&] { return !ended_.empty(); };
    while (changed_.wait(lock, stop, [&] { return has_ended() || last_published_; })) {
      const mqtt::token_ptr watched = last_published_;
      if (changed_.wait_for(lock, stop, sender_overslept, has_ended) || stop.stop_requested())
        break;
      // A later message has woken the sender too.
      if (last_published_ != watched) continue;
      last_published_.reset();
      lock.unlock();
      // Any command wakes it, and this one changes nothing. Else it sleeps for a second.
      if (is_pending(*watched)) add_command([&] { return client.unsubscribe("waybill/wake"); });
      lock.lock();
    }
    return ended_;
  }

  void offer(mqtt::async_client* client) {
    const std::lock_guard use(use_mutex_);
    usable_ = client;
  }

  const MqttOptions options_;
  const MqttEvents events_;
  const Broker broker_;
  bool port_is_shut_ = false;  ///< The supervisor's own.

  /// Held while `publish` is inside Paho. Paho's callbacks, which hold its lock, never take this.
  std::mutex use_mutex_;
  mqtt::async_client* usable_ = nullptr;

  std::mutex mutex_;  ///< Never held inside Paho.
  std::condition_variable_any changed_;
  std::string ended_;
  mqtt::token_ptr last_published_;

  std::optional<BrokerFault> fault_;  ///< Only the supervisor uses these two.
  Steady::time_point probed_at_;

  std::jthread supervisor_;  ///< Last, so that it ends first.
};

MqttClient::MqttClient(MqttOptions options, MqttEvents events)
    : connection_(std::make_unique<Connection>(std::move(options), std::move(events))) {}

MqttClient::~MqttClient() = default;

bool MqttClient::publish(const std::string& topic, std::string_view payload) {
  return connection_->publish(topic, payload);
}

void MqttClient::reconnect() {
  connection_->end("the link went silent");
}

}  // namespace waybill::net
