#include "cloud/windows/window.hpp"

#include <algorithm>
#include <catch2/catch.hpp>
#include <random>

#include "shared/runtime/config.hpp"

using namespace waybill;
using namespace waybill::cloud;
using namespace std::chrono_literals;

namespace {

constexpr Time start = from_unix_ms(1'800'000'000'000);
constexpr Time in_time = start + 5min + 120s;
constexpr Time too_late = in_time + 1ms;

Delay delay(const std::string& trip, std::optional<int> delay_s, Duration after = 0s,
            const std::string& stop = "S") {
  return {.trip_id = trip,
          .line_id = "L",
          .stop_id = stop,
          .station_id = stop,
          .measured_at = start + after,
          .delay_s = delay_s};
}

/// A window, and the table that its changes keep.
struct Table {
  explicit Table(LatePolicy late = LatePolicy::revise) : window(start, {.late = late}) {}

  const Figures& at(Dimension dimension, const std::string& id) {
    return all().at({dimension, id});
  }
  const Figures& network() { return at(Dimension::network, ""); }

  const std::map<std::pair<Dimension, std::string>, Figures>& all() {
    for (const Window::Change& change : window.take_changes()) {
      const std::pair key(change.dimension, std::string(change.id));
      REQUIRE(rows.erase(key) == (change.replaces ? 1 : 0));
      if (change.figures != nullptr) rows[key] = *change.figures;
    }
    return rows;
  }

  Window window;
  std::map<std::pair<Dimension, std::string>, Figures> rows;
};

}  // namespace

TEST_CASE("windows are five minutes long, and start on the clock", "[window]") {
  CHECK(window_start_of(start + 5min - 1ms) == start);
  CHECK(window_start_of(start + 5min) == start + 5min);
}

TEST_CASE("a trip that is polled three times at one stop counts once, as last seen", "[window]") {
  Table table;
  for (const int minute : {1, 2, 3})
    table.window.add(delay("A", 60 * minute, 1min * minute), in_time);
  table.window.add(delay("B", 0), in_time);
  CHECK(table.network() == Figures{.count = 2, .sum_s = 180, .p90_s = 180, .max_s = 180});
}

TEST_CASE("an early stop stays early after it leaves the feed", "[window]") {
  Table table;
  table.window.add(delay("A", -120, 0s, "first"), in_time);
  table.window.add(delay("A", 0, 1min, "second"), in_time);
  CHECK(table.at(Dimension::station, "first") ==
        Figures{.count = 1, .sum_s = -120, .p90_s = -120, .max_s = -120});
}

TEST_CASE("of two delays at one instant the greater wins, and of two waits the shorter",
          "[window]") {
  Table delays;
  Table waits;
  for (const int seconds : {20, 30, 10, 25}) {
    delays.window.add(delay("A", seconds), in_time);
    waits.window.add(
        Arrival{.line_id = "L", .stop_id = "S", .measured_at = start, .wait_s = seconds}, in_time);
  }
  CHECK(delays.network().sum_s == 30);
  CHECK(waits.network().sum_s == 10);
}

TEST_CASE("P90 is the nearest rank", "[window]") {
  const auto [count, p90] =
      GENERATE(table<int, int>({{1, 1}, {9, 9}, {10, 9}, {11, 10}, {20, 18}}));
  Table table;
  for (int i = 1; i <= count; ++i) table.window.add(delay(std::to_string(i), i), in_time);
  CHECK(table.network().p90_s == p90);
}

TEST_CASE("cancelled and unknown are counted apart, and are never zero", "[window]") {
  Table table;
  Delay cancelled = delay("A", std::nullopt, 0s, "");
  cancelled.cancelled = true;
  table.window.add(cancelled, in_time);
  table.window.add(delay("B", std::nullopt), in_time);
  table.window.add(delay("C", 50), in_time);
  CHECK(table.at(Dimension::line, "L") ==
        Figures{.count = 1, .sum_s = 50, .p90_s = 50, .max_s = 50, .cancelled = 1, .unknown = 1});
}

TEST_CASE("a late measurement is counted under both policies, and let in under one", "[window]") {
  const LatePolicy policy = GENERATE(LatePolicy::revise, LatePolicy::drop);
  Table table(policy);
  table.window.add(delay("A", 10), in_time);
  table.window.add(delay("B", 20), in_time);
  CHECK(table.window.add(delay("A", 10), too_late) == Window::Effect::none);
  CHECK(table.network().late == 0);

  table.window.add(delay("B", 200, 1min), too_late);
  table.window.add(delay("C", 3'000), too_late);
  CHECK(table.network().late == 2);
  CHECK(table.network().sum_s == (policy == LatePolicy::revise ? 3'210 : 30));
}

TEST_CASE("order, repeats and when the figures are taken change nothing", "[window]") {
  const LatePolicy policy = GENERATE(LatePolicy::revise, LatePolicy::drop);
  std::mt19937 chance(GENERATE(range(0, 50)));
  const auto below = [&](unsigned limit) { return static_cast<int>(chance() % limit); };
  const auto one_of = [&](unsigned limit) { return std::to_string(below(limit)); };

  std::vector<std::pair<Delay, Time>> inputs;
  for (int i = 0; i < 40; ++i) {
    Delay one = delay(one_of(4), below(3), 1s * below(2), one_of(2));
    if (below(5) == 0) one.delay_s.reset();
    one.line_id = one_of(6);
    one.line_name = one_of(3);
    inputs.emplace_back(one, below(2) == 0 ? in_time : too_late);
  }
  Table plain(policy);
  for (const auto& [one, received_at] : inputs) plain.window.add(one, received_at);

  for (int i = 0; i < 20; ++i) inputs.emplace_back(inputs[below(40)].first, too_late + 1h);
  std::ranges::shuffle(inputs, chance);
  Table shuffled(policy);
  Table restarted(policy);  // It sees only what would have been stored.
  for (const auto& [one, received_at] : inputs) {
    if (shuffled.window.add(one, received_at) == Window::Effect::none) continue;
    shuffled.all();
    restarted.window.add(one, received_at);
  }
  CHECK(shuffled.all() == plain.all());
  CHECK(restarted.all() == plain.all());
}

TEST_CASE("a late policy that does not exist is refused", "[window]") {
  const auto read = [](const char* toml) {
    return read_window_settings(Config::parse(toml, "w.toml"));
  };
  CHECK(read("").late == LatePolicy::revise);
  CHECK(read("[windows]\nlate = 'Drop'").late == LatePolicy::drop);
  CHECK_THROWS_WITH(read("[windows]\nlate = 'keep'"), Catch::Contains("\"revise\" or \"drop\""));
}
