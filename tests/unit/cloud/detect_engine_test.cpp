#include <rapidcheck.h>

#include <catch2/catch.hpp>
#include <random>
#include <set>

#include "cloud/detect/engine.hpp"
#include "tests/unit/cloud/memory_journal.hpp"

namespace waybill::cloud {
namespace {

using namespace std::chrono_literals;
using enum Signal;

constexpr Time start = from_unix_ms(1'798'797'600'000);

/// Thresholds change after 20 minutes, a second fence lasts from 10 to 50, and 30 to 40 is rebuilt.
Rulebook eventful_rulebook() {
  const RuleSet early{{.idling_after = 40s, .speed_limit_kph = 60, .speeding_after = 15s}};
  const RuleSet late{{.idling_after = 20s, .geofence_dwell = 5s, .low_fuel_after = 10s}};
  const Position centre{521'000'000, 51'000'000};
  return Rulebook(
      {{start, early}, {start + 20min, late}},
      {Fence(1, {.name = "yard", .centre = centre, .radius_m = 300}, dawn),
       Fence(2, {.name = "town", .centre = centre, .radius_m = 700, .speed_limit_kph = 30},
             start + 10min, start + 50min)},
      {{"*", start + 30min, start + 40min, start + 24h}});
}

/// A drive with stops, brakes, freezes, silences and missing signals.
std::vector<Reading> wild_drive(std::mt19937& chance) {
  const auto one_in = [&](unsigned count) { return chance() % count == 0; };
  std::vector<Reading> readings;
  Time now = start;
  double kph = 0, wanted_kph = 50, metres = 0, fuel = 17, odometer = 1'000;
  bool is_on = true;
  for (int i = 0; i < 900; ++i) {
    const Duration step =
        one_in(150) ? Duration(chance() % 900'000 + 1) : Duration(250 << chance() % 5);
    now += step;
    if (one_in(40)) wanted_kph = one_in(2) ? 0 : static_cast<double>(chance() % 110);
    kph += std::clamp(wanted_kph - kph, one_in(6) ? -25.0 : -5.0, 6.0);
    odometer += kph * seconds(std::min<Duration>(step, 4s)) / 3'600;
    metres = 1'000 * std::sin(odometer * 3);
    fuel = one_in(300) ? 24 : std::max(fuel - 0.04, 3.0);
    if (one_in(is_on ? 300 : 20)) is_on = !is_on;

    Signals signals;
    if (!one_in(5)) signals.set(speed_kph, kph);
    if (!one_in(4))
      signals.set(latitude, 52.1 + metres / metres_per_degree), signals.set(longitude, 5.1);
    if (one_in(5)) signals.set(fuel_pct, fuel), signals.set(battery_pct, fuel - 2);
    if (one_in(9)) signals.set(odometer_km, odometer);
    if (one_in(3) || signals.empty()) signals.set(ignition, is_on ? 1 : 0);
    if (i > 0 && one_in(25)) signals = readings.back().signals;
    readings.push_back({.measured_at = now, .signals = signals});
  }
  return readings;
}

Findings in_one_pass(const std::vector<Reading>& readings, Time now = dawn) {
  const Rulebook rulebook = eventful_rulebook();
  Detector detector("van");
  Findings findings;
  for (const Reading& reading : readings) {
    detector.take(reading.measured_at, reading.signals, rulebook, findings);
  }
  const Findings ending = detector.ending(readings.back().measured_at, now, rulebook);
  findings.events.insert(findings.events.end(), ending.events.begin(), ending.events.end());
  findings.legs.insert(findings.legs.end(), ending.legs.begin(), ending.legs.end());
  return findings;
}

struct Loader {
  Loader() { restart(); }
  void restart() {
    engine = {};
    engine.set_rulebook(eventful_rulebook());
  }
  /// Returns how many readings were recomputed.
  std::size_t load(std::span<const Reading> readings) {
    const TrackChange change = journal.load("van", readings);
    const std::size_t recomputed = engine.update(journal, {&change, 1});
    engine.conclude(journal, {&change.track, 1}, now);
    return recomputed;
  }

  Time now = dawn;
  test::MemoryJournal journal;
  Engine engine;
};

/// Sends the speed of some readings apart from the rest.
void split_some(std::vector<Reading>& readings, std::mt19937& chance) {
  for (int i = 0; i < 20; ++i) {
    Reading& whole = readings[chance() % readings.size()];
    const auto speed = whole.signals.get(speed_kph);
    if (!speed) continue;
    Reading part{.measured_at = whole.measured_at};
    part.signals.set(speed_kph, *speed);
    if (part.signals == whole.signals) continue;
    whole.signals.clear(speed_kph);
    readings.push_back(part);
  }
}

TEST_CASE("readings give the same findings live, as a backlog, twice, shuffled or across restarts",
          "[detect]") {
  std::set<EventType> seen;
  CHECK(rc::check([&] {
    std::mt19937 chance(*rc::gen::resize(100, rc::gen::arbitrary<std::uint32_t>()));
    std::vector<Reading> readings = wild_drive(chance);
    const Time now = *rc::gen::element(dawn, start + 24h);
    const Findings expected = in_one_pass(readings, now);
    for (const EventVersion& event : expected.events) seen.insert(event.type);

    const auto happens = [] { return *rc::gen::arbitrary<bool>(); };
    const bool is_shuffled = happens();
    const bool restarts = happens();
    if (happens()) split_some(readings, chance);
    if (happens()) {
      const std::vector<Reading> again = readings;
      readings.insert(readings.end(), again.begin(), again.end());
    }
    for (std::size_t strays = std::array{0U, 1U, 10U}[chance() % 3]; strays > 0; strays -= 1) {
      std::swap(readings[chance() % readings.size()], readings[chance() % readings.size()]);
    }
    if (is_shuffled) std::shuffle(readings.begin(), readings.end(), chance);
    const std::size_t largest_turn = *rc::gen::element(is_shuffled ? 100U : 1U, 200U, 100'000U);

    Loader loader;
    loader.now = now;
    for (std::span<const Reading> left = readings; !left.empty();) {
      const std::size_t count = std::min(left.size(), 1 + chance() % largest_turn);
      loader.load(left.first(count));
      left = left.subspan(count);
      if (restarts && chance() % (largest_turn == 1 ? 100 : 3) == 0) loader.restart();
    }
    RC_ASSERT(loader.journal.findings.events == expected.events);
    RC_ASSERT(loader.journal.findings.legs == expected.legs);
    RC_ASSERT(loader.journal.findings.checkpoints == expected.checkpoints);
  }));
  CHECK(seen.size() == event_type_names.size());
}

std::vector<Reading> steady(Duration length, double kph) {
  std::vector<Reading> readings;
  for (Duration since = 0s; since < length; since += 1s) {
    Signals& signals = readings.emplace_back(Reading{.measured_at = start + since}).signals;
    signals.set(speed_kph, kph);
    signals.set(latitude, 40 + kph / 3.6 * seconds(since) / metres_per_degree);
    signals.set(longitude, 5.1);
    signals.set(fuel_pct, 60);
    signals.set(ignition, 1);
  }
  return readings;
}

TEST_CASE("one stray reading recomputes minutes, in the middle of a trip or of idling",
          "[detect]") {
  const std::vector<Reading> readings = steady(3h, GENERATE(0, 50));
  Loader loader;
  CHECK(loader.load(readings) == 0);
  for (const std::size_t second : {4'000, 5'060, 6'120, 7'180, 8'240}) {
    Reading stray = readings[second];
    stray.measured_at += 500ms;
    stray.signals.set(speed_kph, *stray.signals.get(speed_kph) + 2);
    stray.signals.set(fuel_pct, 59);
    const std::size_t recomputed = loader.load({&stray, 1});
    CHECK(recomputed > 0);
    CHECK(recomputed <= 601);
  }
}

TEST_CASE("silence ends a trip or idling at its last reading, once it has lasted", "[detect]") {
  const bool is_driving = GENERATE(true, false);
  const std::vector<Reading> readings = steady(401s, is_driving ? 36 : 0);
  const Time last = readings.back().measured_at;
  const Duration wait = is_driving ? 300s : 150s;
  CHECK(in_one_pass(readings, last + wait) == in_one_pass(readings));

  const Findings ended = in_one_pass(readings, last + wait + 1s);
  if (is_driving) {
    CHECK(ended.legs.back().is_last);
    CHECK(ended.legs.back().reached_at == last);
    std::int64_t distance_mm = 0;
    for (const Leg& leg : ended.legs) distance_mm += leg.tally.distance_mm;
    CHECK(distance_mm == 4'000'000);
  } else {
    CHECK(ended.events.back().ended_at == last);
  }
}

TEST_CASE("a restart recomputes one segment, and passes over a state it cannot read", "[detect]") {
  const std::vector<Reading> readings = steady(1h, 50);
  const std::span<const Reading> all = readings;
  Loader loader;
  loader.load(all.first(3'000));
  loader.restart();
  CHECK(loader.load(all.subspan(3'000, 100)) <= 300);

  std::string& state = loader.journal.findings.checkpoints.back().state;
  state = GENERATE(true, false) ? state.substr(0, state.size() / 2) : "\x7E" + state.substr(1);
  loader.restart();
  CHECK(loader.load(all.subspan(3'100)) == 3'100);
  CHECK(loader.journal.findings == in_one_pass(readings));
}

}  // namespace
}  // namespace waybill::cloud
