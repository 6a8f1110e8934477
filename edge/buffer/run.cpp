#include "edge/buffer/run.hpp"

#include <algorithm>

#include "edge/clock/gateway_clock.hpp"

namespace waybill::edge {
namespace {

using wire::Range;

/// Precondition: `added` overlaps none of `ranges`, which are in order.
void add(std::vector<Range>& ranges, Range added) {
  auto at = std::ranges::upper_bound(ranges, added.first, {}, &Range::first);
  if (at != ranges.end() && at->first == added.last + 1) {
    added.last = at->last;
    at = ranges.erase(at);
  }
  if (at != ranges.begin() && std::prev(at)->last + 1 == added.first) {
    std::prev(at)->last = added.last;
  } else {
    ranges.insert(at, added);
  }
}

void remove(std::vector<Range>& ranges, Range removed) {
  std::vector<Range> left;
  for (const Range& range : ranges) {
    if (range.first < removed.first) {
      left.push_back({range.first, std::min(range.last, removed.first - 1)});
    }
    if (range.last > removed.last) {
      left.push_back({std::max(range.first, removed.last + 1), range.last});
    }
  }
  ranges = std::move(left);
}

bool is_loose(const Run& run, const Label& label) {
  return label.is_small() && label.position >= run.loose_from;
}

}  // namespace

void Run::hold(const Label& label) {
  if (label.count > 0) add(state.held, label.numbers());
  ++parcels;
  bytes += label.bytes;
  newest = std::max(newest, label.position);
  if (is_loose(*this, label)) {
    ++loose_parcels;
    loose_weight += label.weight;
  }
}

void Run::let_go(const Label& label) {
  if (label.count > 0) remove(state.held, label.numbers());
  --parcels;
  bytes -= label.bytes;
  if (is_loose(*this, label)) {
    --loose_parcels;
    loose_weight -= label.weight;
  }
}

void Run::settle(const Label& label) {
  if (is_loose(*this, label)) {
    --loose_parcels;
    loose_weight -= label.weight;
  }
  loose_from = label.position + 1;
}

void Run::lose(wire::Loss loss) {
  loss.from = true_time(loss.from);
  loss.to = true_time(loss.to);
  revise();
  auto& losses = state.evicted;
  const auto at = std::ranges::upper_bound(losses, loss.numbers.first, {},
                                           [](const wire::Loss& old) { return old.numbers.first; });
  if (at != losses.begin()) {
    wire::Loss& before = *std::prev(at);
    if (before.cause == loss.cause && before.numbers.last + 1 == loss.numbers.first) {
      before.numbers.last = loss.numbers.last;
      before.from = before.from == Time{} ? loss.from : before.from;
      before.to = std::max(before.to, loss.to);
      return;
    }
  }
  losses.insert(at, loss);
}

void Run::lose_the_missing() {
  if (state.accepted <= delivered) return;
  std::vector<Range> missing{{delivered + 1, state.accepted}};
  for (const Range& range : state.held) remove(missing, range);
  for (const wire::Loss& loss : state.evicted) remove(missing, loss.numbers);
  for (const Range& range : missing) lose({.numbers = range, .cause = wire::Loss::Cause::damage});
}

Time Run::true_time(Time stamp) const {
  if (!counts_from_boot(stamp)) return stamp;
  if (!clock_offset || stamp == Time{}) return Time{};
  // It moves by whole seconds, so that whole ones stay whole and none becomes equal to another.
  return stamp + std::chrono::floor<std::chrono::seconds>(*clock_offset);
}

}  // namespace waybill::edge
