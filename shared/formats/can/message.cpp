#include "shared/formats/can/message.hpp"

#include <algorithm>
#include <cmath>

namespace waybill::formats::can {
namespace {

bool is_whole(double number) {
  return std::abs(number - std::round(number)) <= std::abs(number) * 1e-15;
}

}  // namespace

Scaling::Scaling(double factor, double offset) : factor_(factor), offset_(offset) {
  for (std::int64_t power = 1; power <= 1'000'000'000; power *= 10) {
    const auto divisor = static_cast<double>(power);
    if (!is_whole(factor * divisor) || !is_whole(offset * divisor)) continue;
    factor_ = std::round(factor * divisor);
    offset_ = std::round(offset * divisor);
    divisor_ = divisor;
    return;
  }
}

std::int64_t Field::as_raw(std::int64_t written) const {
  const unsigned unused = 64 - bits;
  const bool fits = written >> (bits - 1) <= 1;
  return encoding == Encoding::signed_integer && fits ? written << unused >> unused : written;
}

bool Message::is_selected(const Field& field, const Frame& frame) const {
  const Field& selector = fields[*field.selector];
  if (!holds(selector, frame)) return false;
  const auto chosen = static_cast<double>(selector.raw_in(frame));
  return std::ranges::any_of(field.selected_by, [chosen](const Range& range) {
    return chosen >= range.min && chosen <= range.max;
  });
}

}  // namespace waybill::formats::can
