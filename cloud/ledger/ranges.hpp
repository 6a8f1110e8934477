#pragma once

#include <map>
#include <vector>

#include "shared/model/stamp.hpp"

namespace waybill::cloud {

/// Record numbers from `first` to `last`, both included, which the gateway took in no earlier than
/// `from` and no later than `to`. The epoch is an unknown time.
struct Span {
  RecordNumber first = 0;
  RecordNumber last = 0;
  Time from{};
  Time to{};

  std::uint64_t count() const { return last - first + 1; }
  /// Widens the times to take in one more, if it is known.
  void include(Time time);

  bool operator==(const Span&) const = default;
};

/// A set of record numbers. Spans that touch become one, so the order of adding does not matter.
class Ranges {
 public:
  /// Returns how many of the numbers were new.
  std::uint64_t add(Span span);
  void add(const Ranges& other);
  /// What is left of a span keeps its times.
  Ranges without(const Ranges& other) const;

  std::uint64_t count() const;
  std::vector<Span> spans() const;
  /// The nearest spans that lie wholly below and above a number that is not in the set.
  const Span* below(RecordNumber number) const;
  const Span* above(RecordNumber number) const;

  bool operator==(const Ranges&) const = default;

 private:
  std::map<RecordNumber, Span> by_last_;
};

}  // namespace waybill::cloud
