#include <rapidcheck.h>

#include <algorithm>
#include <catch2/catch.hpp>
#include <functional>
#include <random>

#include "cloud/ledger/audit_report.hpp"

using namespace waybill;
using namespace waybill::cloud;

namespace {

constexpr RunId the_run{7};

Time at(std::int64_t seconds) {
  return from_unix_ms(1'800'000'000'000 + seconds * 1'000);
}

RecordNumber between(RecordNumber low, RecordNumber high) {
  return *rc::gen::resize(100, rc::gen::inRange(low, high + 1));
}

/// Record n is taken in at second n.
Span records(RecordNumber first, RecordNumber last) {
  return {first, last, at(first), at(last)};
}

std::set<RecordNumber> members(const Ranges& ranges) {
  std::set<RecordNumber> all;
  for (const Span& span : ranges.spans()) {
    for (RecordNumber number = span.first; number <= span.last; ++number) all.insert(number);
  }
  return all;
}

AuditReport audit(const RunLedger& run, const std::set<RunKey>& vanished = {}) {
  return audit_ledger({{{"van", the_run}, run}}, vanished);
}

}  // namespace

TEST_CASE("ranges behave as a set of numbers", "[ledger]") {
  const bool holds = rc::check([] {
    Ranges ranges[2];
    std::set<RecordNumber> models[2];
    for (auto left = between(0, 20); left > 0; --left) {
      const auto which = between(0, 1);
      const auto first = between(1, 60);
      const auto last = first + between(0, 6);
      std::uint64_t fresh = 0;
      for (auto number = first; number <= last; ++number) {
        fresh += models[which].insert(number).second ? 1 : 0;
      }
      RC_ASSERT(ranges[which].add({first, last}) == fresh);
    }
    RC_ASSERT(ranges[0].count() == models[0].size());
    for (const RecordNumber number : models[1]) models[0].erase(number);
    RC_ASSERT(members(ranges[0].without(ranges[1])) == models[0]);
  });
  REQUIRE(holds);
}

TEST_CASE("the ledger is exact however manifests and parcels are repeated or reordered",
          "[ledger]") {
  const bool holds = rc::check([] {
    std::vector<std::function<void(RunLedger&)>> news;
    wire::RunState state{.run = the_run, .source = "ford"};
    RecordNumber oldest = 1;
    Totals truth;
    for (auto steps = between(1, 15); steps > 0; --steps) {
      state.accepted += between(1, 9);
      const Span leaving = records(oldest, between(oldest, state.accepted));
      const Time now = at(state.accepted);
      const auto deliver = [=](RunLedger& run) { run.deliver(leaving, now); };
      const wire::Loss loss{{leaving.first, leaving.last}, leaving.from, leaving.to};
      switch (between(0, 3)) {
        case 0:  // Evicted while its receipt was on the way.
          state.evicted.push_back(loss);
          [[fallthrough]];
        case 1:
          news.emplace_back(deliver);
          truth.delivered += leaving.count();
          break;
        case 2:
          state.evicted.push_back(loss);
          truth.evicted += leaving.count();
          break;
        default:
          truth.unaccounted += leaving.count();
      }
      oldest = leaving.last + 1;
      state.held.clear();
      if (oldest <= state.accepted) state.held.push_back({oldest, state.accepted});
      news.emplace_back([=](RunLedger& run) { run.note(state, now); });
    }
    truth.accepted = state.accepted;
    truth.buffered = state.accepted + 1 - oldest;

    RunLedger in_order;
    for (const auto& tell : news) tell(in_order);
    RC_ASSERT(audit(in_order).totals == truth);

    for (auto copies = between(0, 10); copies > 0; --copies) {
      news.push_back(news[between(0, news.size() - 1)]);
    }
    std::shuffle(news.begin(), news.end(), std::mt19937(between(0, 1'000'000)));
    RunLedger shuffled;
    for (const auto& tell : news) tell(shuffled);
    RC_ASSERT(shuffled == in_order);
  });
  REQUIRE(holds);
}

TEST_CASE("the audit names what is missing, and when it was taken in", "[ledger]") {
  RunLedger run;
  run.deliver(records(1, 10), at(11));
  run.deliver(records(31, 40), at(50));
  run.note({.run = the_run,
            .source = "ford",
            .accepted = 45,
            .held = {{31, 45}},
            .evicted = {{{8, 20}, at(8), at(20), wire::Loss::Cause::damage}}},
           at(50));

  const AuditReport report = audit(run);
  CHECK(report.totals == Totals{45, 20, 5, 10, 10});
  CHECK_FALSE(report.passes());
  REQUIRE(report.evicted.size() == 1);
  CHECK(report.evicted[0].records == Span{11, 20, at(8), at(20)});
  CHECK(report.evicted[0].cause == "damage");
  REQUIRE(report.unaccounted.size() == 1);
  CHECK(report.unaccounted[0].records == Span{21, 30, at(20), at(31)});
  CHECK_THAT(to_text(report), Catch::Contains("records 21 to 30 (undelivered)"));

  SECTION("and what a vanished run held is unaccounted") {
    const AuditReport later = audit(run, {{"van", the_run}});
    CHECK(later.totals == Totals{45, 20, 0, 10, 15});
    CHECK_THAT(to_text(later), Catch::Contains("unknown after " + format_time(at(50))));
  }
}

TEST_CASE("records that a restored backup lacks are unaccounted, not buffered", "[ledger]") {
  RunLedger run;
  run.deliver(records(1, 15), at(15));
  run.note({.run = the_run, .accepted = 20, .held = {{16, 20}}}, at(20));
  run.note({.run = the_run, .accepted = 10, .closed = true, .held = {{6, 10}}}, at(99));
  CHECK(audit(run).totals == Totals{20, 15, 0, 0, 5});
}
