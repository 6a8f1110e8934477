#include <algorithm>
#include <catch2/catch.hpp>
#include <functional>

#include "edge/sampling/fusion.hpp"

namespace waybill::edge {
namespace {

using namespace std::chrono_literals;
using Readings = std::vector<Reading>;
using Series = std::vector<std::pair<double, double>>;  ///< Seconds after `start`, and a value.

constexpr Time start = from_unix_ms(1'800'000'000'000);
const SourceSettings bus{.name = "bus", .format = {.format = "candump"}};
const SourceSettings gnss{.name = "gnss", .format = {.format = "nmea"}};

std::unique_ptr<Fusion> fusion_of(std::string_view toml = "") {
  const Config file = Config::parse(toml, "edge.toml");
  const FusionMaker make = configure_fusion(file);
  file.reject_unknown_keys();
  return make("van");
}

Reading reading(Duration at, Signal signal, double value) {
  Reading made{.vehicle_id = "van", .measured_at = start + at};
  made.signals.set(signal, value);
  if (signal == Signal::latitude) made.signals.set(Signal::longitude, 5);
  return made;
}

/// A signal as a function of the seconds after `start`, measured each `period`.
Readings measure(Signal signal, Duration from, Duration to, Duration period,
                 const std::function<double(double)>& value_at) {
  Readings all;
  for (Duration at = from; at < to; at += period) {
    all.push_back(reading(at, signal, value_at(std::chrono::duration<double>(at).count())));
  }
  return all;
}

Readings sample_log(const Readings& log, std::string_view toml = "",
                    std::size_t piece = 1'000'000) {
  const auto fusion = fusion_of(toml);
  Readings out;
  for (auto at = log.begin(); at != log.end();) {
    const auto end = at + std::min<std::ptrdiff_t>(piece, log.end() - at);
    fusion->add(bus, Origin::file, {std::exchange(at, end), end}, {});
    fusion->collect({}, out);
  }
  fusion->flush({}, out);
  fusion->collect({}, out);  // The agent goes on calling, and must get nothing more.
  return out;
}

Series series(const Readings& readings, Signal signal) {
  Series all;
  for (const Reading& each : readings) {
    const double at = std::chrono::duration<double>(each.measured_at - start).count();
    if (const auto value = each.signals.get(signal)) all.emplace_back(at, *value);
  }
  return all;
}

/// The hardest braking from one reading to the next, in km/h per second.
double hardest_braking(const Readings& readings) {
  const Series speeds = series(readings, Signal::speed_kph);
  double hardest = 0;
  for (std::size_t i = 1; i < speeds.size(); ++i) {
    REQUIRE(speeds[i].first > speeds[i - 1].first);
    hardest = std::max(hardest, (speeds[i - 1].second - speeds[i].second) /
                                    (speeds[i].first - speeds[i - 1].first));
  }
  return hardest;
}

TEST_CASE("by default each signal is sent once a second, changed or not", "[sampling]") {
  const Readings log = measure(Signal::speed_kph, 130ms, 3s, 20ms, [](double) { return 50; });
  CHECK(series(sample_log(log), Signal::speed_kph) == Series{{0, 50}, {1, 50}, {2, 50}});
}

TEST_CASE("a log gives the same readings however it is cut into pieces", "[sampling]") {
  Readings log = measure(Signal::speed_kph, 0s, 130s, 100ms, [](double at) { return at; });
  for (Reading& each : log)
    each.signals.set(Signal::fuel_pct, *each.signals.get(Signal::speed_kph) / 2);
  constexpr std::string_view rules = "sampling.signals.fuel_pct.deadband = 3";
  CHECK(sample_log(log, rules, GENERATE(1, 7, 333)) == sample_log(log, rules));
}

TEST_CASE("a log that is read again gives the same readings again", "[sampling]") {
  Readings log = measure(Signal::fuel_pct, 0s, 5s, 100ms, [](double at) { return 50 - at; });
  Readings expected = sample_log(log);
  std::ranges::copy(Readings(expected), std::back_inserter(expected));
  std::ranges::copy(Readings(log), std::back_inserter(log));
  CHECK(sample_log(log) == expected);
}

TEST_CASE("a signal has its own interval, deadband and heartbeat", "[sampling]") {
  const auto sampled = [](Signal signal, std::string_view rule, auto value_at) {
    const std::string toml = "[sampling.signals]\n" + std::string(rule);
    return series(sample_log(measure(signal, 0s, 30s, 100ms, value_at), toml), signal);
  };
  CHECK(sampled(Signal::engine_rpm, "engine_rpm.interval = '10s'", [](double at) { return at; }) ==
        Series{{0, 0}, {10, 10}, {20, 20}});
  CHECK(sampled(Signal::engine_rpm, "engine_rpm.interval = '500ms'", [](double) {
          return 800;
        }).size() == 60);
  CHECK(sampled(Signal::fuel_pct, "fuel_pct = { deadband = 1, heartbeat = '20s' }", [](double at) {
          return at < 5 ? 50 : at < 8 ? 49.5 : 48;
        }) == Series{{0, 50}, {8, 48}, {20, 48}});
  CHECK(sampled(Signal::heading_deg, "heading_deg.deadband = 5",
                [](double at) { return at < 5 ? 359 : 1; }) == Series{{0, 359}});
  CHECK(sampled(Signal::latitude, "position.deadband = 200",
                [](double at) { return 52 + at / 10'000; }) == Series{{0, 52}, {18, 52.0018}});
  CHECK(sampled(Signal::speed_kph, "speed_kph.deadband = 1", [](double) { return 0; }).size() ==
        10);
}

TEST_CASE("a change late in a second is sent in the next", "[sampling]") {
  const Readings log{reading(100ms, Signal::ignition, 1), reading(900ms, Signal::ignition, 0)};
  CHECK(series(sample_log(log), Signal::ignition) == Series{{0, 1}, {1, 0}});
}

TEST_CASE("a snapshot repeats the one ignition off, and nothing that has gone stale",
          "[sampling]") {
  const auto fusion = fusion_of("sampling.signals.ignition.deadband = 0");
  const double ignition = GENERATE(0, 1);
  Reading last = reading(0s, Signal::ignition, ignition);
  last.signals.set(Signal::speed_kph, 3);
  last.gateway_timed = true;
  fusion->add(bus, Origin::stream, {last}, start);
  Readings out;
  for (Duration at = 1s; at < 200s; at += 1s) fusion->collect(start + at, out);

  CHECK(series(out, Signal::speed_kph).size() == 1);
  CHECK(series(out, Signal::ignition) ==
        (ignition == 0 ? Series{{0, 0}, {60, 0}, {120, 0}, {180, 0}} : Series{{0, 1}, {60, 1}}));
}

TEST_CASE("sampling never hides a hard brake", "[sampling]") {
  const Duration period = GENERATE(20ms, 100ms, 500ms, 1000ms);
  const Duration phase = GENERATE(0ms, 130ms, 500ms, 950ms);
  const std::string rules =
      GENERATE("", "sampling.interval = '10s'", "sampling.signals.speed_kph.deadband = 30");
  const double begins = 5 + std::chrono::duration<double>(phase).count();
  const Readings log = measure(Signal::speed_kph, phase, 12s, period, [=](double at) {
    return 80 - 17 * std::clamp(at - begins, 0.0, 1.0);
  });
  CAPTURE(period.count(), phase.count(), rules);
  CHECK(hardest_braking(sample_log(log, rules)) == Approx(17).margin(0.1));
}

TEST_CASE("sampling never makes a mild brake look hard", "[sampling]") {
  Readings log;
  for (const Duration at : {10ms, 1010ms, 1990ms, 2990ms, 4010ms, 4990ms, 5990ms}) {
    log.push_back(
        reading(at, Signal::speed_kph, 80 - 9 * std::chrono::duration<double>(at).count()));
  }
  CHECK(hardest_braking(sample_log(log)) < 12.6);
}

TEST_CASE("live, the wheels' speed outranks GNSS until the bus falls silent", "[sampling]") {
  const auto fusion = fusion_of();
  Readings out;
  for (Duration at = 0s; at < 9s; at += 1s) {
    Reading fix = reading(at, Signal::latitude, 52);
    fix.signals.set(Signal::speed_kph, 48);
    Reading wheels = reading(at + 50ms, Signal::speed_kph, 50);
    wheels.gateway_timed = true;
    if (at < 2s || at >= 7s) fusion->add(bus, Origin::stream, {wheels}, wheels.measured_at);
    fusion->add(gnss, Origin::stream, {fix}, start + at + 300ms);
    fusion->collect(start + at + 600ms, out);
  }
  CHECK(fusion->is_running(start + 9s));
  CHECK_FALSE(fusion->is_running(start + 20s));
  fusion->flush(start + 9s, out);
  CHECK(series(out, Signal::speed_kph) ==
        Series{{0, 50}, {1, 50}, {4, 48}, {5, 48}, {6, 48}, {7, 50}, {8, 50}});
  CHECK(out.size() == 9);
  CHECK(series(out, Signal::latitude).size() == 9);
}

TEST_CASE("sampling goes on when the clock steps either way", "[sampling]") {
  const Duration step = GENERATE(Duration(-1h), Duration(1h));
  const auto fusion = fusion_of();
  Readings out;
  for (const Duration at : {Duration(0s), Duration(1s), step + 2s, step + 3s}) {
    Reading wheels = reading(at, Signal::speed_kph, 50);
    wheels.gateway_timed = true;
    fusion->add(bus, Origin::stream, {wheels}, start + at);
  }
  fusion->flush(start + step + 3s, out);
  CHECK(series(out, Signal::speed_kph).size() == 4);
  CHECK(std::ranges::all_of(out, &Reading::gateway_timed));
}

TEST_CASE("two logs are merged by time, whichever is read first", "[sampling]") {
  const Readings wheels = measure(Signal::speed_kph, 2s, 4s, 100ms, [](double) { return 50; });
  Readings fixes = measure(Signal::latitude, 0s, 4s, 1s, [](double) { return 52; });
  for (Reading& fix : fixes) fix.signals.set(Signal::speed_kph, 48);
  const bool bus_first = GENERATE(true, false);
  const SourceSettings& first = bus_first ? bus : gnss;
  const SourceSettings& second = bus_first ? gnss : bus;

  const auto fusion = fusion_of();
  Readings out;
  fusion->set_more_to_come(first, true);
  fusion->set_more_to_come(second, true);
  fusion->add(first, Origin::file, bus_first ? wheels : fixes, {});
  fusion->set_more_to_come(first, false);
  fusion->collect({}, out);
  CHECK(out.empty());
  CHECK(fusion->is_ahead(first));
  fusion->add(second, Origin::file, bus_first ? fixes : wheels, {});
  fusion->set_more_to_come(second, false);
  fusion->flush({}, out);
  CHECK_FALSE(fusion->is_ahead(first));
  CHECK(series(out, Signal::speed_kph) == Series{{0, 48}, {1, 48}, {2, 50}, {3, 50}});
  CHECK(out.size() == 4);
}

TEST_CASE("a mistake in the sampling rules names its key", "[sampling]") {
  using Catch::Contains;
  CHECK_THROWS_WITH(fusion_of("sampling.interval = '30ms'"), Contains("multiple"));
  CHECK_THROWS_WITH(fusion_of("sampling.signals.latitude.deadband = 1"), Contains("position"));
  CHECK_THROWS_WITH(fusion_of("sampling.signals.speed.deadband = 1"), Contains("speed"));
}

}  // namespace
}  // namespace waybill::edge
