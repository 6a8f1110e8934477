#include <linux/can.h>

#include <algorithm>
#include <catch2/catch.hpp>

#include "edge/clock/gateway_clock.hpp"
#include "edge/sources/can_socket.hpp"
#include "edge/sources/obd_poller.hpp"
#include "tests/unit/edge/bus_rig.hpp"

namespace waybill::edge {
namespace {

using namespace std::chrono_literals;
using formats::can::Frame;
using test::BusRig;

const Frame speed_55{.id = 0x7E8, .size = 8, .data = {3, 0x41, 0x0D, 55}};

Frame rpm_reply(std::uint8_t high_byte) {
  return {.id = 0x7E8, .size = 8, .data = {4, 0x41, 0x0C, high_byte, 0}};
}

/// A rig whose transport has opened its socket.
struct Van {
  explicit Van(const std::string& keys = "", bool raw = false)
      : bus(loop, Config::parse("can = 'can0'\n" + keys, "edge.toml"), {}, raw) {
    run_until([this] { return static_cast<bool>(bus.vehicle); });
  }

  void run_until(const std::function<bool()>& condition) {
    const Duration deadline = boot_clock() + 60s;
    bool met = false;
    Timer check(loop);
    check.every(2ms, [&] {
      met = met || condition();
      if (met || boot_clock() > deadline) loop.stop();
    });
    loop.run();
    REQUIRE(met);
  }

  void send(const Frame& frame) {
    const std::size_t before = bus.decoded;
    REQUIRE(send_can_frame(bus.vehicle.get(), frame));
    run_until([&] { return bus.decoded > before; });
  }

  std::optional<can_frame> request() const {
    can_frame frame{};
    if (::recv(bus.vehicle.get(), &frame, sizeof frame, MSG_DONTWAIT) <= 0) return std::nullopt;
    return frame;
  }

  EventLoop loop;
  BusRig bus;
};

TEST_CASE("classic and FD frames from a socket are decoded, and nothing is sent", "[can]") {
  Van van("", true);
  canfd_frame fd{};
  fd.can_id = 0x18FEEE00 | CAN_EFF_FLAG;
  fd.len = 12;
  fd.data[0] = 130;
  REQUIRE(::send(van.bus.vehicle.get(), &fd, sizeof fd, 0) == sizeof fd);
  REQUIRE(send_can_frame(van.bus.vehicle.get(), speed_55));
  van.run_until([&] { return van.bus.decoded == 2; });

  van.bus.now = [] { return wall_clock() + 2s; };
  Signals signals;
  for (const Reading& reading : van.bus.collect()) signals.fill_from(reading.signals);
  CHECK(signals.get(Signal::coolant_c) == 90);
  CHECK(signals.get(Signal::speed_kph) == 55);
  CHECK_THAT(van.bus.raw_copy, Catch::Contains(") can0 18FEEE00##0820000000000000000000000\n") &&
                                   Catch::Contains(") can0 7E8#03410D3700000000\n"));
  CHECK_FALSE(van.request());
}

TEST_CASE("the kernel is asked only for frames that can give a value", "[can]") {
  const Van van;
  const auto passes = [&](std::uint32_t id) {
    return std::ranges::any_of(van.bus.filters, [&](const formats::can::Filter& filter) {
      return filter.extended == (id > 0x7FF) && (id & filter.mask) == filter.id;
    });
  };
  CHECK((passes(0x7E8) && passes(0x18DAF110) && passes(0x0CFEF131)));
  CHECK_FALSE((passes(0x123) || passes(0x18FEF200)));
}

TEST_CASE("an interface that disappears is picked up again", "[can]") {
  Van van;
  van.bus.plugged_in = false;
  van.bus.vehicle = Descriptor();
  van.run_until([&] { return van.bus.problem == "can0: unplugged"; });
  van.bus.plugged_in = true;
  van.run_until([&] { return van.bus.problem.empty(); });
  van.send(speed_55);
}

TEST_CASE("a frame from before the clock was set gets its true time", "[can]") {
  Van van;
  van.bus.now = [] { return Time(11'300ms); };
  van.send(speed_55);
  const Time booted = from_unix_ms(1'800'000'000'000);
  van.bus.now = [&] { return booted + 71s; };
  Records records{.readings = van.bus.collect()};
  correct_measurement_times(records, booted.time_since_epoch());
  REQUIRE(records.readings.size() == 1);
  // Earlier by as long as the frame waited for a loaded machine.
  CHECK(records.readings[0].measured_at <= booted + 11s);
  CHECK(records.readings[0].measured_at >= booted);
}

TEST_CASE("obd_pids sends requests to every controller", "[can]") {
  Van van("obd_pids = ['fuel_pct', 0x05, 'A6']");
  std::vector<int> asked;
  int checks = 0;
  van.run_until([&] {
    if (checks++ % 50 == 0) send_can_frame(van.bus.vehicle.get(), rpm_reply(10));
    if (const auto frame = van.request(); frame && frame->can_id == 0x7DF && frame->data[1] == 1) {
      if (std::ranges::count(asked, frame->data[2]) == 0) asked.push_back(frame->data[2]);
    }
    return asked.size() == 5;
  });
  CHECK_THAT(asked, Catch::UnorderedEquals(std::vector{0x0C, 0x0D, 0x2F, 0x05, 0xA6}));
  CHECK_THROWS_WITH(Van("obd_pids = ['speed']"), Catch::Contains("speed_kph"));
}

/// A vehicle, as the poller sees it.
struct Polled {
  /// Lets time pass and counts the requests. `reply` answers each, and `chatter` fills the bus.
  int requests(Duration span, const std::optional<Frame>& reply,
               const std::optional<Frame>& chatter = {}) {
    int count = 0;
    for (const Duration end = now + span; now < end; now += ObdPoller::period) {
      if (chatter) poller.hear(*chatter, now);
      if (!poller.next(now)) continue;
      ++count;
      if (reply) poller.hear(*reply, now);
    }
    return count;
  }

  Duration now = 1h;
  ObdPoller poller{{0x2F}, now};
};

TEST_CASE("the poller stops when the engine is off, though the controller still answers", "[can]") {
  Polled van;
  CHECK(van.requests(10s, rpm_reply(10)) == 2 * 20 + 2);
  van.requests(125s, rpm_reply(0), Frame{.id = 1});
  CHECK(van.requests(1h, rpm_reply(0), Frame{.id = 1}) == 0);
  CHECK(van.requests(1h, rpm_reply(0)) == 0);
}

TEST_CASE("the poller sees an engine start again at a traffic light", "[can]") {
  Polled van;
  van.requests(10s, rpm_reply(10));
  van.requests(90s, rpm_reply(0));
  CHECK(van.requests(10s, rpm_reply(10)) > 30);
}

TEST_CASE("with obd_recheck, a port that is silent unless asked is seen to start", "[can]") {
  Polled van;
  van.poller = ObdPoller({0x2F}, van.now, 5min);
  van.requests(6s, {});
  CHECK(van.requests(1h, {}) == 2 * 12);
  CHECK(van.requests(1h, rpm_reply(0)) == 2 * 12);
  van.requests(5min, rpm_reply(10));
  CHECK(van.requests(10s, rpm_reply(10)) > 30);
  CHECK_THROWS_WITH(Van("obd_pids = [13]\nobd_recheck = '1s'"), Catch::Contains("30s"));
}

TEST_CASE("the poller gives up on silence, and starts again when the vehicle does", "[can]") {
  Polled van;
  CHECK(van.requests(6s, {}) <= 6);
  CHECK(van.requests(1h, {}) == 0);
  if (GENERATE(true, false)) {
    van.poller.hear({.id = 1}, van.now);
  } else {
    van.poller.note_running(van.now);
  }
  CHECK(van.requests(10s, rpm_reply(10)) > 30);
}

}  // namespace
}  // namespace waybill::edge
