// This needs a broker, so its tag hides it. tests/integration/test_mqtt_client.py runs it.

#include "shared/net/mqtt_client.hpp"

#include <atomic>
#include <catch2/catch.hpp>
#include <cstdlib>
#include <thread>

using namespace waybill;
using namespace std::chrono_literals;

namespace {

net::MqttOptions client_named(const std::string& name) {
  const char* url = std::getenv("WAYBILL_BROKER");
  REQUIRE(url != nullptr);
  return {.url = url, .client_id = name, .subscriptions = {name}, .longest_backoff = 10ms};
}

bool eventually(const std::function<bool()>& condition) {
  const auto deadline = std::chrono::steady_clock::now() + 60s;
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(1ms);
  }
  return true;
}

}  // namespace

TEST_CASE("a client loses nothing while another keeps dropping its connection", "[.mqtt]") {
  std::atomic<int> received = 0;
  std::atomic<int> out_of_order = 0;
  const auto check_order = [&](const std::string& /*topic*/, const std::string& payload) {
    if (payload != std::to_string(received++)) ++out_of_order;
  };
  net::MqttClient steady(client_named("steady"), {.message = check_order});
  int sent = 0;
  std::jthread sender([&](const std::stop_token& stop) {
    while (!stop.stop_requested()) {
      for (int i = 0; i < 5; ++i) {
        if (steady.publish("steady", std::to_string(sent))) ++sent;
      }
      std::this_thread::sleep_for(1ms);
    }
  });
  REQUIRE(eventually([&] { return received > 0; }));

  std::atomic<int> connections = 0;
  net::MqttClient flapping(client_named("flapping"), {.connected = [&] { ++connections; }});
  for (int round = 1; round <= 100; ++round) {
    REQUIRE(eventually([&] { return connections >= round; }));
    for (int i = 0; i < 500; ++i) flapping.publish("unheard", "left in the queue");
    flapping.reconnect();
  }

  sender.request_stop();
  sender.join();
  CHECK(eventually([&] { return received == sent; }));
  CHECK(out_of_order == 0);
}
