#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

// Runs of integers as bytes that compress well. Arithmetic wraps, so any values survive.
namespace waybill::wire {

enum class Trend {
  level,   ///< Each value is expected to equal the last, as a speed does.
  steady,  ///< Each is expected to move as the last did, as a position does.
};

/// 0, -1, 1, -2 as 0, 1, 2, 3.
constexpr std::uint64_t zigzag(std::int64_t value) {
  return static_cast<std::uint64_t>(value) << 1 ^ static_cast<std::uint64_t>(value >> 63);
}
constexpr std::int64_t unzigzag(std::uint64_t value) {
  return static_cast<std::int64_t>(value >> 1 ^ (0 - (value & 1)));
}

class ColumnWriter {
 public:
  void put_unsigned(std::uint64_t value);
  void put_signed(std::int64_t value) { put_unsigned(zigzag(value)); }
  void put_text(std::string_view text);
  /// The first value, the greatest common divisor of the changes, then each change in that unit.
  /// The reader must know how many there are.
  void put_column(std::span<const std::int64_t> values, Trend trend = Trend::level);

  const std::string& bytes() const { return bytes_; }

 private:
  std::string bytes_;
};

/// Takes any bytes. Once they have run out it gives zeros, and `failed` says so.
class ColumnReader {
 public:
  explicit ColumnReader(std::string_view bytes) : bytes_(bytes) {}

  std::uint64_t get_unsigned() {
    std::uint64_t value = 0;
    for (unsigned shift = 0; shift < 64 && !bytes_.empty(); shift += 7) {
      const auto byte = static_cast<unsigned char>(bytes_.front());
      bytes_.remove_prefix(1);
      value |= std::uint64_t{byte & 0x7fU} << shift;
      if (byte < 0x80) return value;
    }
    failed_ = true;
    return 0;
  }
  std::int64_t get_signed() { return unzigzag(get_unsigned()); }
  std::string_view get_text();
  void get_column(std::span<std::int64_t> values, Trend trend = Trend::level);

  bool failed() const { return failed_; }

 private:
  std::string_view bytes_;
  bool failed_ = false;
};

}  // namespace waybill::wire
