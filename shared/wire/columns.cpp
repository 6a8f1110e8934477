#include "shared/wire/columns.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <numeric>
#include <utility>

namespace waybill::wire {
namespace {

std::uint64_t change_at(std::span<const std::int64_t> values, std::size_t i) {
  return static_cast<std::uint64_t>(values[i]) - static_cast<std::uint64_t>(values[i - 1]);
}

std::uint64_t magnitude(std::uint64_t change) {
  return change >> 63 != 0 ? 0 - change : change;
}

/// What an odd number is multiplied by to give 1, modulo 2^64. Each of Newton's steps doubles the
/// bits that are right, from three.
std::uint64_t inverse_of(std::uint64_t odd) {
  std::uint64_t inverse = odd;
  for (int step = 0; step < 5; ++step) inverse *= 2 - odd * inverse;
  return inverse;
}

constexpr std::size_t max_number_bytes = 10;

/// Returns where the number ends.
char* write_number(char* out, std::uint64_t value) {
  for (; value >= 0x80; value >>= 7) *out++ = static_cast<char>(value | 0x80);
  *out++ = static_cast<char>(value);
  return out;
}

}  // namespace

void ColumnWriter::put_unsigned(std::uint64_t value) {
  std::array<char, max_number_bytes> number;
  for (const char byte : std::span(number.data(), write_number(number.data(), value)))
    bytes_ += byte;
}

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
    if (size != 0 && size != unit && (unit == 0 || size % unit != 0)) unit = std::gcd(unit, size);
  }
  put_unsigned(unit);
  if (unit == 0) return;  // All the values are equal.

  // The changes are whole multiples of the unit, so a shift and a product divide them exactly.
  const int shift = std::countr_zero(unit);
  const std::uint64_t inverse = inverse_of(unit >> shift);
  std::array<char, 512> chunk;
  char* end = chunk.data();
  std::uint64_t expected = 0;
  for (std::size_t i = 1; i < values.size(); ++i) {
    const auto whole = static_cast<std::int64_t>(change_at(values, i));
    const std::uint64_t change = static_cast<std::uint64_t>(whole >> shift) * inverse;
    end = write_number(end, zigzag(static_cast<std::int64_t>(change - expected)));
    if (trend == Trend::steady) expected = change;
    if (end + max_number_bytes > chunk.data() + chunk.size()) {
      bytes_.append(chunk.data(), std::exchange(end, chunk.data()) - chunk.data());
    }
  }
  bytes_.append(chunk.data(), end - chunk.data());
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
  ColumnReader in = *this;  // A copy can stay in registers, as no value can be written over it.
  for (std::int64_t& next : values.subspan(1)) {
    const std::uint64_t change = static_cast<std::uint64_t>(in.get_signed()) + expected;
    if (trend == Trend::steady) expected = change;
    value += change * unit;
    next = static_cast<std::int64_t>(value);
  }
  *this = in;
}

}  // namespace waybill::wire
