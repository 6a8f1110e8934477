#include "edge/sources/mqtt.hpp"

#include <fmt/core.h>

#include <mutex>

#include "edge/sources/keys.hpp"
#include "shared/model/text.hpp"
#include "shared/runtime/log.hpp"

namespace waybill::edge {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t max_queued_bytes = std::size_t{16} << 20;
/// What a queued message takes besides its bytes.
constexpr std::size_t message_overhead = 128;

struct MqttSettings {
  std::string source;
  net::MqttOptions client;
  std::int64_t vehicle_level = 0;  ///< The level of the topic that names the vehicle, from 1.
};

std::string_view topic_level(std::string_view topic, std::int64_t level) {
  for (; level > 1; --level) {
    const std::size_t slash = topic.find('/');
    if (slash == std::string_view::npos) return {};
    topic.remove_prefix(slash + 1);
  }
  return level == 1 ? topic.substr(0, topic.find('/')) : std::string_view();
}

/// Messages cross from the client's thread to the loop's in a bounded queue.
class Subscription final : public Source {
 public:
  Subscription(MqttSettings settings, EventLoop& loop, Intake& intake)
      : settings_(std::move(settings)), loop_(loop), intake_(intake) {
    net::MqttEvents events;
    events.connected = [this] {
      post([this] {
        log::info("source {}: subscribed", settings_.source);
        intake_.set_problem({});
      });
    };
    events.disconnected = [this](const std::string& reason) {
      post([this, reason] { intake_.set_problem("not connected to its broker: " + reason); });
    };
    events.message = [this](std::string topic, std::string payload) {
      enqueue(std::move(topic), std::move(payload));
    };
    client_ = std::make_unique<net::MqttClient>(settings_.client, std::move(events));
  }

  ~Subscription() override {
    client_.reset();
    drain();
  }

 private:
  void post(std::function<void()> task) {
    loop_.post([alive = std::weak_ptr(alive_), task = std::move(task)] {
      if (!alive.expired()) task();
    });
  }

  void enqueue(std::string topic, std::string payload) {
    const std::lock_guard lock(mutex_);
    if (queue_.empty() && dropped_ == 0) post([this] { drain(); });
    if (queued_bytes_ >= max_queued_bytes || payload.size() > formats::max_payload_bytes) {
      ++dropped_;
      return;
    }
    queued_bytes_ += topic.size() + payload.size() + message_overhead;
    queue_.emplace_back(std::move(topic), std::move(payload));
  }

  void drain() {
    std::unique_lock lock(mutex_);
    const auto messages = std::exchange(queue_, {});
    const std::uint64_t dropped = std::exchange(dropped_, 0);
    queued_bytes_ = 0;
    lock.unlock();
    if (dropped > 0) intake_.count_dropped(dropped);
    for (const auto& [topic, payload] : messages) {
      const std::string_view vehicle = topic_level(topic, settings_.vehicle_level);
      intake_.take(Payload{.bytes = payload, .vehicle_id = is_name(vehicle) ? vehicle : ""});
    }
  }

  const MqttSettings settings_;
  EventLoop& loop_;
  Intake& intake_;
  std::shared_ptr<bool> alive_ = std::make_shared<bool>();

  std::mutex mutex_;
  std::vector<std::pair<std::string, std::string>> queue_;
  std::size_t queued_bytes_ = 0;
  std::uint64_t dropped_ = 0;

  std::unique_ptr<net::MqttClient> client_;
};

}  // namespace

SourceStarter configure_mqtt(const Config& table, const SourceSettings& source) {
  MqttSettings settings{.source = source.name, .client = read_broker(table, table["mqtt"])};
  net::MqttOptions& client = settings.client;
  client.subscriptions = table["topic"].texts();
  if (client.subscriptions.empty()) table.fail("needs a topic, such as \"vehicles/+/telemetry\"");
  client.username = table["username"].text_or("");
  client.password = table.secret("password").value_or("");
  // With these, the broker queues for us through a restart.
  client.subscription_qos = 1;
  client.session_expiry = 24h;
  client.longest_backoff = 5s;
  if (const Config level = table["vehicle_level"]) {
    if (source.kind == formats::FormatKind::bus) level.fail("a bus source has one vehicle");
    settings.vehicle_level = level.integer(1, 64);
  }
  return [settings](Host& host, Intake& intake) -> std::unique_ptr<Source> {
    MqttSettings own = settings;
    own.client.client_id = fmt::format("waybill-{}-{}", host.gateway, own.source);
    return std::make_unique<Subscription>(std::move(own), host.loop, intake);
  };
}

}  // namespace waybill::edge
