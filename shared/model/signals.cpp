#include "shared/model/signals.hpp"

#include "shared/model/text.hpp"

namespace waybill {

std::optional<Signal> find_signal(std::string_view name) {
  for (const SignalInfo& about : catalogue) {
    if (equal_ignoring_case(name, about.name)) return about.signal;
  }
  return std::nullopt;
}

bool Signals::fill_from(const Signals& other) {
  const std::uint32_t added = other.mask_ & ~mask_;
  for (std::size_t i = 0; i < steps_.size(); ++i) {
    if ((added >> i & 1U) != 0) steps_[i] = other.steps_[i];
  }
  mask_ |= added;
  return added != 0;
}

bool Signals::drop_false_position() {
  using enum Signal;
  if (!has(latitude) && !has(longitude)) return false;
  if (has(latitude) && has(longitude) && (steps(latitude) != 0 || steps(longitude) != 0)) {
    return false;
  }
  clear(latitude);
  clear(longitude);
  return true;
}

}  // namespace waybill
