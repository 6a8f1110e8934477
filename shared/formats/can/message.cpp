#include "shared/formats/can/message.hpp"

#include <endian.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

namespace waybill::formats::can {
namespace {

bool is_whole(double number) {
  return std::abs(number - std::round(number)) <= std::abs(number) * 1e-15;
}

/// The field's bits, at the top of a word. A field that is not aligned can span nine bytes.
std::uint64_t load(const Field& field, const Frame& frame) {
  const std::uint8_t* bytes = &frame.data[field.first_bit / 8];
  const unsigned shift = field.first_bit % 8;
  const std::uint64_t ninth = bytes[8];
  std::uint64_t word = 0;
  std::memcpy(&word, bytes, sizeof word);
  if (field.order == ByteOrder::big) return be64toh(word) << shift | ninth >> (8 - shift);
  return (le64toh(word) >> shift | ninth << 56 << (8 - shift)) << (64 - field.bits);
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

double Field::value_of(std::int64_t raw) const {
  if (encoding == Encoding::signed_integer) return scaling(static_cast<double>(raw));
  if (encoding == Encoding::unsigned_integer) {
    return scaling(static_cast<double>(static_cast<std::uint64_t>(raw)));
  }
  return scaling(bits == 32 ? std::bit_cast<float>(static_cast<std::uint32_t>(raw))
                            : std::bit_cast<double>(raw));
}

std::optional<std::int64_t> Message::raw(const Field& field, const Frame& frame) const {
  if (field.first_bit + field.bits > frame.size * 8U) return std::nullopt;
  if (field.selector) {
    const std::optional<std::int64_t> selection = raw(fields[*field.selector], frame);
    if (!selection) return std::nullopt;
    const auto selects = [chosen = static_cast<double>(*selection)](const Range& range) {
      return chosen >= range.min && chosen <= range.max;
    };
    if (std::ranges::none_of(field.selected_by, selects)) return std::nullopt;
  }
  const std::uint64_t word = load(field, frame);
  const unsigned unused = 64 - field.bits;
  if (field.encoding == Encoding::signed_integer) return static_cast<std::int64_t>(word) >> unused;
  return static_cast<std::int64_t>(word >> unused);
}

}  // namespace waybill::formats::can
