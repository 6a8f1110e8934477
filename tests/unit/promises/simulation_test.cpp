#include "tests/unit/promises/simulation.hpp"

#include <fmt/core.h>

#include <catch2/catch.hpp>

#include "tests/unit/promises/setting.hpp"

namespace waybill::promises {
namespace {

TEST_CASE("under any mix of faults each record arrives, or its loss is told", "[simulation]") {
  const std::uint64_t first = setting("WAYBILL_FIRST_SEED", 1);
  const std::uint64_t seeds = setting("WAYBILL_SEEDS", 1'000);
  Voyage all;
  for (std::uint64_t seed = first; seed < first + seeds; ++seed) {
    try {
      const Voyage voyage = simulate(seed);
      all.totals.delivered += voyage.totals.delivered;
      all.totals.evicted += voyage.totals.evicted;
      all.crashes += voyage.crashes;
      all.refusals += voyage.refusals;
    } catch (const std::exception& error) {
      FAIL_CHECK(fmt::format("WAYBILL_FIRST_SEED={} WAYBILL_SEEDS=1: {}", seed, error.what()));
    }
  }
  fmt::print("{} seeds: {} records delivered, {} evicted, {} commits refused, {} crashes\n", seeds,
             all.totals.delivered, all.totals.evicted, all.refusals, all.crashes);
  if (seeds >= 100) CHECK(std::min({all.totals.evicted, all.refusals, all.crashes}) > 0);
}

TEST_CASE("seeds that have broken a promise keep it now", "[simulation]") {
  // A slow receipt that threw the clock off, and refused commits that kept their count from the
  // disk.
  CHECK_NOTHROW(simulate(GENERATE(533, 2973, 1671, 2487, 3814, 8199)));
}

TEST_CASE("a seed gives the same voyage each time", "[simulation]") {
  const std::uint64_t seed = GENERATE(range(1, 20));
  CHECK(simulate(seed) == simulate(seed));
}

}  // namespace
}  // namespace waybill::promises
