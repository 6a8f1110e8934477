#pragma once

#include <endian.h>

#include <bit>
#include <cstdint>
#include <cstring>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "shared/formats/can/frame.hpp"

namespace waybill::formats::can {

enum class ByteOrder : std::uint8_t { little, big };
enum class Encoding : std::uint8_t { unsigned_integer, signed_integer, ieee_float };

/// `raw * factor + offset`. Where the two are short decimals it is worked out in whole numbers, so
/// that 8134 at 0.1 is 813.4 and not 813.4000000000001.
class Scaling {
 public:
  explicit Scaling(double factor = 1, double offset = 0);

  double operator()(double raw) const { return (raw * factor_ + offset_) / divisor_; }
  double step() const { return factor_ / divisor_; }

 private:
  double factor_;
  double offset_;
  double divisor_ = 1;
};

struct Range {
  double min = 0;
  double max = 0;
};

/// What a DBC calls a signal: some bits of a frame, and what they mean.
struct Field {
  std::string name;
  /// Of the least significant bit if little-endian, counted from the first byte's lowest; of the
  /// most significant if big-endian, counted from the first byte's highest.
  unsigned first_bit = 0;
  unsigned bits = 0;  ///< 1 to 64.
  ByteOrder order = ByteOrder::little;
  Encoding encoding = Encoding::unsigned_integer;
  Scaling scaling{};
  /// The index in its message of the multiplexer that it depends on. There are no cycles.
  std::optional<std::size_t> selector;
  std::vector<Range> selected_by;  ///< The multiplexer's raw values that it is present for.
  std::optional<Range> range;
  std::string unit;
  std::map<std::int64_t, std::string> labels;  ///< The value table, by raw value.

  /// Precondition: the field lies within the frame.
  std::int64_t raw_in(const Frame& frame) const {
    const std::uint8_t* bytes = &frame.data[first_bit / 8];
    const unsigned shift = first_bit % 8;
    const unsigned unused = 64 - bits;
    const std::uint64_t ninth = bytes[8];  // A field that is not aligned can span nine bytes.
    std::uint64_t word = 0;
    std::memcpy(&word, bytes, sizeof word);
    // This brings the field to the top of the word.
    word = order == ByteOrder::big
               ? be64toh(word) << shift | ninth >> (8 - shift)
               : (le64toh(word) >> shift | ninth << 56 << (8 - shift)) << unused;
    if (encoding == Encoding::signed_integer) return static_cast<std::int64_t>(word) >> unused;
    return static_cast<std::int64_t>(word >> unused);
  }

  /// The number that a raw value stands for. A float field can give NaN or infinity.
  double value_of(std::int64_t raw) const {
    if (encoding == Encoding::ieee_float) {
      return scaling(bits == 32 ? std::bit_cast<float>(static_cast<std::uint32_t>(raw))
                                : std::bit_cast<double>(raw));
    }
    const bool is_huge = bits == 64 && encoding == Encoding::unsigned_integer;
    return scaling(is_huge ? static_cast<double>(static_cast<std::uint64_t>(raw))
                           : static_cast<double>(raw));
  }

  /// The raw value that a user means by `written`: in a signed byte, 255 is -1.
  std::int64_t as_raw(std::int64_t written) const;
};

struct Message {
  std::string name;
  std::uint32_t id = 0;
  bool extended = false;
  bool j1939 = false;  ///< It matches by PGN, and has J1939's error and not-available values.
  unsigned size = 0;
  std::vector<Field> fields;

  /// False if the frame ends before the field does, or a multiplexer selects other fields.
  bool holds(const Field& field, const Frame& frame) const {
    return field.first_bit + field.bits <= frame.size * 8U &&
           (!field.selector || is_selected(field, frame));
  }
  /// Precondition: the field has a multiplexer.
  bool is_selected(const Field& field, const Frame& frame) const;
};

}  // namespace waybill::formats::can
