#include "cloud/bridge/bridge.hpp"

#include <array>
#include <mutex>

#include "cloud/bridge/relay.hpp"
#include "cloud/stages/stages.hpp"
#include "cloud/storage/kafka.hpp"
#include "shared/net/mqtt_client.hpp"
#include "shared/runtime/metrics.hpp"
#include "shared/runtime/system.hpp"
#include "shared/wire/mqtt_topics.hpp"

namespace waybill::cloud {
namespace {

using namespace std::chrono_literals;

constexpr const char* stage = "bridge";
constexpr Duration longest_healthy_wait = 10s;

net::MqttOptions mqtt_options(const Settings& settings) {
  const MqttSettings& mqtt = settings.mqtt;
  if (mqtt.url.empty()) settings.file["mqtt"]["url"].fail("the bridge needs the broker's URL");
  net::MqttOptions options{.url = mqtt.url,
                           .client_id = "waybill-bridge-" + std::to_string(random_id()),
                           .ca = mqtt.ca,
                           .certificate = mqtt.certificate,
                           .key = mqtt.key,
                           .keep_alive = 10s,
                           .longest_backoff = 1s};
  for (const wire::Lane lane : {wire::Lane::shipments, wire::Lane::latest}) {
    if (settings.shards.empty()) options.subscriptions.push_back(uplink_filter(lane, std::nullopt));
    for (const unsigned shard : settings.shards) {
      options.subscriptions.push_back(uplink_filter(lane, shard));
    }
  }
  return options;
}

metrics::Counter messages_counter(const char* outcome) {
  return {"waybill_bridge_messages_total", "MQTT messages, by outcome", {{"outcome", outcome}}};
}

/// MQTT's thread hands messages to the producer, whose queue is the bridge's only one. The stage's
/// thread turns delivery reports into receipts.
class Bridge {
 public:
  explicit Bridge(const Settings& settings)
      : producer_(settings.kafka),
        mqtt_(mqtt_options(settings),
              {.connected = [this] { set_mqtt_problem(std::nullopt); },
               .disconnected = [this](auto reason) { set_mqtt_problem("MQTT: " + reason); },
               .message = [this](auto topic, auto payload) { take(topic, payload); }}) {}

  void send_receipts() {
    for (const auto& [ticket, delivered] : producer_.reports(200ms)) {
      std::unique_lock lock(mutex_);
      const auto receipt = relay_.settle(ticket, delivered, wall_clock());
      lock.unlock();
      kafka_refuses_ = !delivered;
      if (!delivered) undelivered_.add();
      if (receipt && mqtt_.publish(receipt->mqtt_topic, receipt->payload)) receipts_.add();
    }
  }

  void measure_backlog() {
    const std::scoped_lock lock(mutex_);
    const Time now = wall_clock();
    pending_.set(static_cast<double>(relay_.pending()));
    waited_.set(std::chrono::duration<double>(now - relay_.waiting_since().value_or(now)).count());
  }

  std::optional<std::string> problem() {
    const std::scoped_lock lock(mutex_);
    const auto since = relay_.waiting_since();
    if (since && wall_clock() - *since > longest_healthy_wait) return "Kafka does not answer";
    if (kafka_refuses_) return "Kafka refuses shipments (has `waybill setup` been run?)";
    return mqtt_problem_;
  }

 private:
  void take(const std::string& topic, const std::string& payload) {
    const std::scoped_lock lock(mutex_);
    const Relay::Outcome outcome = relay_.take(
        topic, payload, wall_clock(),
        [&](const auto& record, Relay::Ticket ticket) { return producer_.offer(record, ticket); });
    messages_[static_cast<std::size_t>(outcome)].add();
    bytes_.add(static_cast<double>(payload.size()));
  }

  void set_mqtt_problem(std::optional<std::string> problem) {
    const std::scoped_lock lock(mutex_);
    mqtt_problem_ = std::move(problem);
  }

  std::array<metrics::Counter, 5> messages_{
      messages_counter("shipment"), messages_counter("latest"), messages_counter("malformed"),
      messages_counter("repeat"), messages_counter("dropped")};
  metrics::Counter bytes_{"waybill_bridge_bytes_total", "Bytes of MQTT messages"};
  metrics::Counter receipts_{"waybill_bridge_receipts_total", "Receipts sent"};
  metrics::Counter undelivered_{"waybill_bridge_undelivered_total", "Messages that Kafka refused"};
  metrics::Gauge pending_{"waybill_bridge_pending_messages", "Messages that wait for Kafka"};
  metrics::Gauge waited_{"waybill_bridge_pending_age_seconds", "How long the oldest has waited"};
  bool kafka_refuses_ = false;

  std::mutex mutex_;  ///< For the next two.
  Relay relay_;
  std::optional<std::string> mqtt_problem_ = starting;

  kafka::Producer producer_;
  net::MqttClient mqtt_;  ///< Last, so that its events end before the rest does.
};

}  // namespace

void run_bridge(const Settings& settings, std::stop_token stop) {
  do {
    try {
      Bridge bridge(settings);
      while (!stop.stop_requested()) {
        bridge.send_receipts();
        bridge.measure_backlog();
        report_health(stage, bridge.problem());
      }
    } catch (const kafka::Error& error) {
      report_health(stage, error.what());
    }
  } while (pause(1s, stop));
}

}  // namespace waybill::cloud
