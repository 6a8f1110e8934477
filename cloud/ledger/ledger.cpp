#include "cloud/ledger/ledger.hpp"

#include <algorithm>

namespace waybill::cloud {
namespace {

Ranges numbers(RecordNumber first, RecordNumber last) {
  Ranges ranges;
  if (first <= last) ranges.add({first, last});
  return ranges;
}

/// Records are numbered as they are taken in, so the missing ones lie between their neighbours.
Ranges dated(const Ranges& missing, const Ranges& known, Time last_seen_at) {
  Ranges result;
  for (Span span : missing.spans()) {
    const Span* before = known.below(span.first);
    const Span* after = known.above(span.last);
    span.from = before != nullptr ? before->to : Time{};
    span.to = after != nullptr && after->from != Time{} ? after->from : last_seen_at;
    result.add(span);
  }
  return result;
}

}  // namespace

void RunLedger::see(Time received_at) {
  first_seen_at = std::min(first_seen_at.value_or(received_at), received_at);
  last_seen_at = std::max(last_seen_at.value_or(received_at), received_at);
}

void RunLedger::note(const wire::RunState& state, Time received_at) {
  see(received_at);
  source = std::max(source, state.source);
  predecessor = std::max(predecessor, state.predecessor);
  accepted = std::max(accepted, state.accepted);
  raw_copies_evicted = std::max(raw_copies_evicted, state.raw_copies_evicted);
  if (state.closed) closed_at = std::min(closed_at.value_or(state.accepted), state.accepted);

  Ranges held;
  for (const wire::Range& range : state.held) held.add({range.first, range.last});
  released.add(numbers(1, state.accepted).without(held));

  for (const wire::Loss& loss : state.evicted) {
    Span span{loss.numbers.first, loss.numbers.last};
    span.include(loss.from);
    span.include(loss.to);
    (loss.cause == wire::Loss::Cause::quota ? evicted : damaged).add(span);
    accepted = std::max(accepted, span.last);
  }
}

void RunLedger::note_roll_call(Time received_at) {
  last_roll_call_at = std::max(last_roll_call_at.value_or(received_at), received_at);
}

std::uint64_t RunLedger::deliver(const Span& records, Time received_at) {
  see(received_at);
  accepted = std::max(accepted, records.last);
  return delivered.add(records);
}

Balance RunLedger::balance() const {
  Balance balance{.delivered = delivered, .evicted = evicted.without(delivered)};
  Ranges known = delivered;
  known.add(balance.evicted);
  balance.damaged = damaged.without(known);
  known.add(balance.damaged);

  // A buffer restored from a backup closes its run early, and has none of the later records.
  Ranges gone = released;
  if (closed_at) gone.add(numbers(*closed_at + 1, accepted));

  const Time last_seen = last_seen_at.value_or(Time{});
  balance.unaccounted = dated(gone.without(known), known, last_seen);
  balance.buffered = dated(numbers(1, accepted).without(gone).without(known), known, last_seen);
  return balance;
}

}  // namespace waybill::cloud
