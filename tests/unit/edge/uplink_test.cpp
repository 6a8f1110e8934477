#include "edge/uplink/uplink.hpp"

#include <deque>

#include "tests/unit/edge/gateway_rig.hpp"

namespace waybill::edge {
namespace {

/// A gateway, a link of limited speed and a bridge, on virtual time.
struct Voyage : Rig, Link {
  struct Message {
    Duration arrives;
    wire::Lane lane;
    std::string bytes;
  };

  std::optional<Uplink> uplink;
  UplinkSettings settings;
  std::uint64_t bytes_per_second = 1'000'000;
  bool swallows = false;
  bool loses_receipts = false;
  std::deque<Message> under_way;
  std::vector<Duration> reconnects;
  std::size_t shipments_of_data = 0;
  std::uint64_t bytes_sent = 0;
  std::optional<Reading> live;

  void start() {
    uplink.reset();
    restart();
    uplink.emplace(*buffer, *clock, *this, settings, chance);
    uplink->connected();
  }

  void send(wire::Lane lane, std::string_view message) override {
    bytes_sent += message.size();
    if (swallows) return;
    const Duration from = under_way.empty() ? machine.uptime : under_way.back().arrives;
    under_way.push_back(
        {from + Duration(message.size() * 1'000 / bytes_per_second), lane, std::string(message)});
  }
  void reconnect() override {
    under_way.clear();
    reconnects.push_back(machine.uptime);
  }

  void arrive(const Message& message) {
    const auto shipment = wire::decode_shipment(message.bytes);
    if (message.lane == wire::Lane::latest) {
      live = wire::unpack(shipment->parcels.at(0))->records.readings.back();
      return;
    }
    cloud.take(message.bytes);
    if (!shipment->parcels.empty()) ++shipments_of_data;
    if (!loses_receipts) {
      uplink->receive(wire::encode(wire::Receipt{shipment->token, machine.true_now()}));
    }
  }

  /// `each_second` runs at the start of every second.
  void pass(Duration time, const std::function<void()>& each_second = {}) {
    for (Duration spent{}; spent < time; spent += 100ms) {
      if (spent % 1s == 0s) {
        if (each_second) each_second();
        clock->observe();
        buffer->maintain();
      }
      uplink->poll();
      machine.uptime += 100ms;
      while (!under_way.empty() && under_way.front().arrives <= machine.uptime) {
        arrive(under_way.front());
        under_way.pop_front();
      }
    }
  }
};

TEST_CASE("a link that swallows bytes is noticed in half a minute, and nothing is lost",
          "[uplink]") {
  Voyage trip;
  trip.start();
  REQUIRE(trip.append(trip.batch(2)));
  trip.pass(2s);
  trip.swallows = true;
  const Duration swallowing_from = trip.machine.uptime;
  trip.pass(10s, [&] { REQUIRE(trip.append(trip.batch(1))); });
  trip.pass(60s);
  REQUIRE(trip.reconnects.size() == 1);
  CHECK(trip.reconnects[0] - swallowing_from < 30s);

  // No new input is needed to drain.
  trip.swallows = false;
  trip.uplink->connected();
  trip.pass(1s);
  CHECK(trip.cloud.readings.size() == 12);
  CHECK(trip.cloud.repeats == 0);
  CHECK(trip.uplink->is_drained());
}

TEST_CASE("while receipts are lost the data is kept, and only probes are sent", "[uplink]") {
  Voyage trip;
  trip.start();
  trip.loses_receipts = true;
  REQUIRE(trip.append(trip.batch(1'000)));
  trip.pass(15s);
  CHECK(trip.shipments_of_data == 1);
  CHECK(trip.uplink->totals().timeouts >= 1);
  CHECK(trip.buffer->totals().records == 1'000);
  trip.loses_receipts = false;
  trip.pass(20s);
  if (!trip.uplink->is_connected()) trip.uplink->connected();
  trip.pass(1s);
  CHECK(trip.shipments_of_data == 2);
  CHECK(trip.uplink->is_drained());
}

TEST_CASE("a receipt that comes after its time-out is honoured", "[uplink]") {
  Voyage trip;
  trip.start();
  trip.bytes_per_second = 200;
  REQUIRE(trip.append(trip.batch(1'000)));
  trip.pass(20s);
  CHECK(trip.uplink->totals().timeouts >= 1);
  CHECK(trip.uplink->is_drained());
  CHECK(trip.cloud.repeats == 0);
}

TEST_CASE("a receipt for another's shipment, or a garbled one, frees nothing", "[uplink]") {
  Voyage trip;
  trip.start();
  trip.loses_receipts = true;
  REQUIRE(trip.append(trip.batch(1)));
  trip.pass(1s);
  trip.uplink->receive(wire::encode(wire::Receipt{wire::Token{42}, noon}));
  trip.uplink->receive("nonsense");
  CHECK(trip.buffer->totals().records == 1);
}

TEST_CASE("shipments keep to the interval, and an idle gateway sends heartbeats", "[uplink]") {
  Voyage trip;
  trip.settings = {.interval = 30s, .heartbeat = 60s};
  trip.start();
  trip.pass(1s);
  trip.pass(120s, [&] { REQUIRE(trip.append(trip.batch(1))); });
  CHECK(trip.shipments_of_data == 4);
  trip.pass(60s);
  const std::uint64_t before = trip.uplink->totals().shipments;
  trip.pass(600s);
  CHECK(trip.uplink->totals().shipments - before == 10);
  CHECK(trip.reconnects.empty());
}

TEST_CASE("heartbeats go on while data waits for a long interval", "[uplink]") {
  Voyage trip;
  trip.settings = {.interval = 100s, .heartbeat = 30s};
  trip.start();
  trip.pass(1s);
  REQUIRE(trip.append(trip.batch(1)));
  trip.pass(95s);
  CHECK(trip.uplink->totals().shipments == 4);
  CHECK(trip.shipments_of_data == 0);
  trip.pass(10s);
  CHECK(trip.uplink->is_drained());
}

TEST_CASE("on a link of twice the live rate the map is current while the backlog drains",
          "[uplink]") {
  Voyage trip;
  trip.start();
  trip.uplink->disconnected();
  const auto drive = [&] { REQUIRE(trip.append(trip.batch(700), Retention::evictable)); };
  trip.pass(60s, drive);
  trip.bytes_per_second = 2 * trip.buffer->totals().bytes / 60;
  trip.uplink->connected();
  trip.pass(1s, drive);
  for (int second = 0; trip.buffer->totals().records > 7'000; ++second) {
    REQUIRE(second < 120);
    REQUIRE(trip.live);
    CHECK(trip.machine.true_now() - trip.live->measured_at <= 15s);
    trip.pass(1s, drive);
  }
  CHECK(trip.cloud.repeats == 0);
}

TEST_CASE("connections that work and are then dropped, again and again, are reported", "[uplink]") {
  Voyage trip;
  trip.start();
  for (int turn = 0; turn < 3; ++turn) {
    trip.pass(2s);
    CHECK(trip.cloud.notice.empty());
    trip.uplink->disconnected();
    trip.uplink->connected();
  }
  trip.pass(2s);
  CHECK_THAT(trip.cloud.notice, Catch::Contains("same identity"));
}

TEST_CASE("a reading stamped soon after a boot in 1970 ships with its true time", "[clock]") {
  Voyage trip;
  trip.machine.boot_in_1970("cold");
  trip.start();
  trip.uplink->disconnected();
  trip.machine.uptime = 11'300ms;
  const Time truth = trip.machine.true_now();
  REQUIRE(trip.append(trip.batch(1), Retention::evictable));
  trip.pass(60s);

  SECTION("when a receipt brings the time") {}
  SECTION("when the agent has been restarted meanwhile") {
    trip.start();
  }
  SECTION("when the clock is set by hand, and the power is then cut") {
    trip.machine.wall_error = 0s;
    trip.pass(3s);
    trip.machine.boot_in_1970("colder");
    trip.start();
  }
  SECTION("when GNSS brings the time") {
    trip.clock->offer_gnss(trip.machine.true_now());
  }

  trip.uplink->connected();
  trip.pass(1s);
  REQUIRE(trip.cloud.readings.size() == 1);
  const Reading& reading = trip.cloud.readings.begin()->second;
  CHECK(std::chrono::abs(reading.measured_at - truth) <= 100ms);
  CHECK(std::chrono::abs(reading.stamp.accepted_at - truth) < 2s);
}

TEST_CASE("records of a boot that never learned the time ship undated and block nothing",
          "[clock]") {
  Voyage trip;
  trip.machine.boot_in_1970("lost");
  trip.start();
  REQUIRE(trip.append(trip.batch(1)));
  trip.machine.boot_in_1970("found");
  trip.start();
  REQUIRE(trip.append(trip.batch(1)));
  trip.pass(1s);
  REQUIRE(trip.cloud.readings.size() == 2);
  for (const auto& [key, reading] : trip.cloud.readings) {
    const bool is_first = reading.signals.steps(Signal::odometer_km) == 1;
    CHECK((reading.stamp.accepted_at == Time{}) == is_first);
    CHECK(check_measured_at(reading.measured_at, reading.stamp.accepted_at).has_value() ==
          is_first);
  }
}

TEST_CASE("the clock follows only those that it has reason to believe", "[clock]") {
  FakeMachine machine;
  machine.has_ntp = false;
  machine.wall_error = -72h;
  GatewayClock clock(machine);
  CHECK_FALSE(clock.offset());
  clock.offer_gnss(machine.true_now() - std::chrono::weeks(1'024));
  CHECK_FALSE(clock.offset());
  clock.offer_receipt(machine.true_now(), machine.uptime - 1min);
  CHECK_FALSE(clock.offset());

  clock.offer_gnss(machine.true_now() + 1h);
  CHECK(clock.now() == machine.true_now() + 1h);
  clock.offer_receipt(machine.true_now(), machine.uptime);
  CHECK(clock.now() == machine.true_now());
  clock.offer_gnss(machine.true_now() + 1h);
  CHECK(clock.now() == machine.true_now());

  machine.wall_error = GENERATE(Duration(-1h), Duration(1h));
  clock.observe();
  CHECK(clock.now() == machine.true_now());
  machine.has_ntp = true;
  clock.observe();
  CHECK(clock.now() == machine.wall());
}

}  // namespace
}  // namespace waybill::edge
