#pragma once

#include <algorithm>
#include <cstdint>

#include "shared/model/time.hpp"

namespace waybill {

/// Waits that double from `first` up to `longest`, each drawn from the upper three quarters of its
/// span so that many clients spread out.
class Backoff {
 public:
  Backoff(Duration first, Duration longest) : first_(first), longest_(longest), span_(first) {}

  /// `chance` is any random number.
  Duration next(std::uint64_t chance) {
    const auto spread = static_cast<std::uint64_t>(span_.count() * 3 / 4) + 1;
    const Duration wait = span_ - Duration(static_cast<Duration::rep>(chance % spread));
    span_ = std::min(span_ * 2, longest_);
    return wait;
  }
  void reset() { span_ = first_; }

 private:
  Duration first_;
  Duration longest_;
  Duration span_;
};

}  // namespace waybill
