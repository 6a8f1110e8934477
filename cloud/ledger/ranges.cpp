#include "cloud/ledger/ranges.hpp"

#include <algorithm>

namespace waybill::cloud {

void Span::include(Time time) {
  if (time == Time{}) return;
  from = from == Time{} ? time : std::min(from, time);
  to = to == Time{} ? time : std::max(to, time);
}

std::uint64_t Ranges::add(Span span) {
  std::uint64_t had = 0;
  auto next = by_last_.lower_bound(span.first == 0 ? 0 : span.first - 1);
  while (next != by_last_.end() && next->second.first <= span.last + 1) {
    const Span& old = next->second;
    had += old.count();
    span.first = std::min(span.first, old.first);
    span.last = std::max(span.last, old.last);
    span.include(old.from);
    span.include(old.to);
    next = by_last_.erase(next);
  }
  by_last_.emplace_hint(next, span.last, span);
  return span.count() - had;
}

void Ranges::add(const Ranges& other) {
  for (const auto& [last, span] : other.by_last_) add(span);
}

Ranges Ranges::without(const Ranges& other) const {
  Ranges left;
  for (auto [last, rest] : by_last_) {
    for (auto hole = other.by_last_.lower_bound(rest.first);
         hole != other.by_last_.end() && hole->second.first <= last; ++hole) {
      if (hole->second.first > rest.first) {
        left.add({rest.first, hole->second.first - 1, rest.from, rest.to});
      }
      rest.first = hole->second.last + 1;
    }
    if (rest.first <= last) left.add(rest);
  }
  return left;
}

std::uint64_t Ranges::count() const {
  std::uint64_t total = 0;
  for (const auto& [last, span] : by_last_) total += span.count();
  return total;
}

std::vector<Span> Ranges::spans() const {
  std::vector<Span> all;
  all.reserve(by_last_.size());
  for (const auto& [last, span] : by_last_) all.push_back(span);
  return all;
}

const Span* Ranges::below(RecordNumber number) const {
  const auto next = by_last_.lower_bound(number);
  return next == by_last_.begin() ? nullptr : &std::prev(next)->second;
}

const Span* Ranges::above(RecordNumber number) const {
  const auto next = by_last_.lower_bound(number);
  return next == by_last_.end() ? nullptr : &next->second;
}

}  // namespace waybill::cloud
