#include "tests/unit/promises/truth.hpp"

#include <algorithm>

namespace waybill::promises {
namespace {

using namespace std::chrono_literals;
using edge::Retention;

constexpr int seconds_to_save = 3;

bool names(const cloud::MissingRange& range, Time time) {
  return range.records.from - clock_tolerance <= time && time <= range.records.to + clock_tolerance;
}

}  // namespace

Reading Truth::add(const Fact& fact, Time gateway_now) {
  Reading reading{.vehicle_id = "V1",
                  .measured_at = fact.gateway_timed ? gateway_now : fact.measured_at,
                  .gateway_timed = fact.gateway_timed};
  reading.signals.set_steps(Signal::odometer_km, std::ssize(facts_));
  facts_.push_back(fact);
  return reading;
}

void Truth::answer(Answer answer) {
  for (; answered_ < facts_.size(); ++answered_) {
    Fact& fact = facts_[answered_];
    fact.answer = answer;
    if (fact.retention == Retention::evictable && answer != Answer::accepted) {
      unsaved_.emplace_back(answered_, 0);
    }
  }
}

void Truth::second_with_room_passes() {
  for (auto& [index, seconds] : unsaved_) ++seconds;
  std::erase_if(unsaved_, [](const auto& entry) { return entry.second >= seconds_to_save; });
}

void Truth::agent_dies() {
  for (const auto& [index, seconds] : std::exchange(unsaved_, {})) {
    facts_[index].may_go_uncounted = true;
  }
}

void Truth::boot_ends() {
  for (Fact& fact : facts_) fact.may_be_undated = fact.gateway_timed && !fact.clock_was_known;
}

Truth::Fact& Truth::arrive(const Reading& reading) {
  const std::int64_t index = reading.signals.steps(Signal::odometer_km);
  Fact& fact = facts_.at(index);
  expect(fact.answer != Answer::refused, "a reading that was refused has arrived");
  // An evicted shipment can be overtaken, and a dead letter leaves its parcel early.
  if (!fact.arrived && fact.retention == Retention::kept && !fact.may_be_undated) {
    expect(index > std::exchange(newest_kept_, index), "a first copy arrived out of order");
  }
  fact.arrived = true;
  return fact;
}

void Truth::stored(const Reading& reading) {
  const Fact& fact = arrive(reading);
  const Duration error = std::chrono::abs(reading.measured_at - fact.measured_at);
  expect(error <= (fact.gateway_timed ? clock_tolerance : 0s), "a reading has the wrong time");
}

void Truth::dead_lettered(const Reading& reading) {
  expect(arrive(reading).may_be_undated, "a reading that could be dated became a dead letter");
}

void Truth::judge(const cloud::AuditReport& audit) const {
  std::uint64_t arrived = 0;
  std::uint64_t must_be_told = 0;
  std::uint64_t may_be_told = 0;
  for (const Fact& fact : facts_) {
    if (fact.arrived) {
      ++arrived;
    } else if (fact.retention == Retention::kept) {
      expect(fact.answer != Answer::accepted, "an acknowledged reading was lost");
    } else if (fact.may_go_uncounted) {
      ++may_be_told;
    } else {
      ++must_be_told;
      const auto has_it = [&](const auto& range) { return names(range, fact.measured_at); };
      expect(!fact.clock_was_known || std::ranges::any_of(audit.evicted, has_it),
             "a reading was lost at a time that the audit does not name");
    }
  }
  const cloud::Totals& totals = audit.totals;
  expect(totals.delivered == arrived, "the audit miscounts what was delivered");
  expect(totals.evicted >= must_be_told, "readings were lost unseen");
  expect(totals.evicted <= must_be_told + may_be_told, "the audit reports a loss that never was");
  expect(totals.buffered == 0 && audit.passes(), "the audit does not come out even");
}

}  // namespace waybill::promises
