#include "shared/wire/columns.hpp"

#include <algorithm>
#include <numeric>

namespace waybill::wire {
namespace {

std::uint64_t change_at(std::span<const std::int64_t> values, std::size_t i) {
  return static_cast<std::uint64_t>(values[i]) - static_cast<std::uint64_t>(values[i - 1]);
}

bool is_negative(std::uint64_t change) {
  return change >> 63 != 0;
}
std::uint64_t magnitude(std::uint64_t change) {
  return is_negative(change) ? 0 - change : change;
}

}  // namespace

void ColumnWriter::put_text(std::string_view text) {
  put_unsigned(text.size());
  bytes_ += text;
}

void ColumnWriter::put_column(std::span<const std::int64_t> values, Trend trend) {
  if (values.empty()) return;
  put_signed(values[0]);
  if (values.size() == 1) return;

  std::uint64_t unit = 0;
  for (std::size_t i = 1; i < values.size() && unit != 1; ++i) {
    const std::uint64_t size = magnitude(change_at(values, i));
    if (size != 0 && (unit == 0 || size % unit != 0)) unit = std::gcd(unit, size);
  }
  put_unsigned(unit);
  if (unit == 0) return;  // All the values are equal.

  std::uint64_t expected = 0;
  for (std::size_t i = 1; i < values.size(); ++i) {
    std::uint64_t change = change_at(values, i);
    if (unit != 1) change = is_negative(change) ? 0 - magnitude(change) / unit : change / unit;
    put_signed(static_cast<std::int64_t>(change - expected));
    if (trend == Trend::steady) expected = change;
  }
}

std::string_view ColumnReader::get_text() {
  const std::uint64_t size = get_unsigned();
  if (size > bytes_.size()) {
    failed_ = true;
    return {};
  }
  const std::string_view text = bytes_.substr(0, size);
  bytes_.remove_prefix(size);
  return text;
}

void ColumnReader::get_column(std::span<std::int64_t> values, Trend trend) {
  if (values.empty()) return;
  values[0] = get_signed();
  const std::uint64_t unit = values.size() == 1 ? 0 : get_unsigned();
  if (unit == 0) {
    std::ranges::fill(values.subspan(1), values[0]);
    return;
  }
  auto value = static_cast<std::uint64_t>(values[0]);
  std::uint64_t expected = 0;
  for (std::int64_t& next : values.subspan(1)) {
    const std::uint64_t change = static_cast<std::uint64_t>(get_signed()) + expected;
    if (trend == Trend::steady) expected = change;
    value += change * unit;
    next = static_cast<std::int64_t>(value);
  }
}

}  // namespace waybill::wire
