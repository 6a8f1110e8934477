#include "shared/model/records.hpp"

#include <algorithm>
#include <iterator>

namespace waybill {
namespace {

template <class T>
void move_to_end(std::vector<T>& to, std::vector<T>& from) {
  if (to.empty()) {
    to.swap(from);
  } else {
    to.insert(to.end(), std::make_move_iterator(from.begin()), std::make_move_iterator(from.end()));
    from.clear();
  }
}

/// Calls `visit` with each of `a`'s lists and the same list of `b`.
template <class Visit>
void for_each_pair(Records& a, Records& b, Visit visit) {
  const auto with_lists_of_a = [&](auto&... of_a) {
    std::apply([&](auto&... of_b) { (visit(of_a, of_b), ...); }, Records::lists(b));
  };
  std::apply(with_lists_of_a, Records::lists(a));
}

}  // namespace

std::size_t Records::size() const {
  return std::apply([](const auto&... list) { return (list.size() + ...); }, lists(*this));
}

void Records::clear() {
  std::apply([](auto&... list) { (list.clear(), ...); }, lists(*this));
}

void Records::append(Records&& other) {
  for_each_pair(*this, other, [](auto& to, auto& from) { move_to_end(to, from); });
}

Records Records::split_off(RecordNumber first) {
  Records tail;
  for_each_pair(tail, *this, [first](auto& to, auto& from) {
    const auto leaves = [first](const auto& record) { return record.stamp.number >= first; };
    to.reserve(static_cast<std::size_t>(std::ranges::count_if(from, leaves)));
    std::size_t kept = 0;
    for (auto& record : from) {
      if (leaves(record)) {
        to.push_back(std::move(record));
      } else if (auto& place = from[kept++]; &place != &record) {
        place = std::move(record);
      }
    }
    from.resize(kept);
  });
  return tail;
}

void Batch::append(Batch&& later) {
  records.append(std::move(later.records));
  move_to_end(raw_copies, later.raw_copies);
}

}  // namespace waybill
