#pragma once

#include <bit>
#include <concepts>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "shared/model/time.hpp"

// Values on their way to Postgres.
namespace waybill::cloud::pg {

/// Postgres's own numbers for its types.
enum class Type : std::uint32_t {
  boolean = 16,
  bytea = 17,
  int8 = 20,
  int2 = 21,
  int4 = 23,
  text = 25,
  float8 = 701,
  timestamptz = 1184,
  jsonb = 3802,
};

/// Values in Postgres's binary form, which COPY and arrays share. The method must match the type of
/// the column or array exactly. Text must pass `is_text`. Each takes an optional, for NULL.
class Values {
 public:
  Values& null() { return put(std::int32_t{-1}), counted(); }
  Values& boolean(std::optional<bool> value) { return fixed<std::int8_t>(value); }
  Values& int2(std::optional<std::int64_t> value) { return fixed<std::int16_t>(value); }
  Values& int4(std::optional<std::int64_t> value) { return fixed<std::int32_t>(value); }
  Values& int8(std::optional<std::int64_t> value) { return fixed<std::int64_t>(value); }
  Values& float8(std::optional<double> value) {
    return value ? int8(std::bit_cast<std::int64_t>(*value)) : null();
  }
  Values& time(std::optional<Time> value) {
    constexpr std::int64_t year_2000_ms = 946'684'800'000;
    return value ? int8((unix_ms(*value) - year_2000_ms) * 1'000) : null();
  }
  Values& text(std::optional<std::string_view> value);  ///< For bytea too.
  Values& jsonb(std::optional<std::string_view> json);

 protected:
  template <std::integral T>
  void put(T value) {
    char big_endian[sizeof(T)];
    for (std::size_t i = 0; i < sizeof(T); ++i) {
      big_endian[i] = static_cast<char>(value >> (8 * (sizeof(T) - 1 - i)));
    }
    bytes_.append(big_endian, sizeof(T));
  }

  std::string bytes_;
  std::size_t count_ = 0;

 private:
  template <class Stored, class T>
  Values& fixed(std::optional<T> value) {
    if (!value) return null();
    put(std::int32_t{sizeof(Stored)});
    put(static_cast<Stored>(*value));
    return counted();
  }
  Values& counted() { return ++count_, *this; }
};

/// Rows for `Connection::copy`: `rows.row(2).int4(id).text(name)`.
class CopyRows : public Values {
 public:
  Values& row(std::size_t columns) { return put(static_cast<std::int16_t>(columns)), *this; }
  bool empty() const { return bytes_.empty(); }
  std::string_view bytes() const { return bytes_; }
  void clear() { bytes_.clear(); }
};

/// An array parameter. Several of them carry many rows in one statement:
/// `INSERT INTO t SELECT * FROM unnest($1::int8[], $2::text[])`.
class Array : public Values {
 public:
  explicit Array(Type element) : element_(element) {}
  bool empty() const { return count_ == 0; }
  std::string encoded() const;

 private:
  Type element_;
};

/// Marks a parameter as bytea.
struct Bytes {
  std::string_view bytes;
};

/// The value of one `$n`. A scalar takes whatever type the statement gives it; an array must be
/// cast to its own: int8[], float8[], text[] or timestamptz[] for the vectors.
class Parameter {
 public:
  Parameter(std::nullopt_t) {}
  Parameter(std::string text) : value_(std::move(text)) {}
  Parameter(std::string_view text) : value_(text) {}
  Parameter(const char* text) : value_(text) {}
  Parameter(bool flag) : value_(flag ? "t" : "f") {}
  Parameter(std::integral auto number) : value_(std::to_string(number)) {}
  Parameter(double number);
  Parameter(Time time) : value_(format_time(time)) {}
  Parameter(Duration interval) : value_(std::to_string(interval.count()) + " milliseconds") {}
  Parameter(Bytes bytes) : value_(bytes.bytes), binary_(true) {}
  Parameter(const Array& array) : value_(array.encoded()), binary_(true) {}
  Parameter(const std::vector<std::int64_t>& numbers);
  Parameter(const std::vector<double>& numbers);
  Parameter(const std::vector<std::string>& texts);
  Parameter(const std::vector<Time>& times);
  template <class T>
  Parameter(const std::optional<T>& value)
      : Parameter(value ? Parameter(*value) : Parameter(std::nullopt)) {}

 private:
  friend class Connection;

  std::optional<std::string> value_;
  bool binary_ = false;
};

}  // namespace waybill::cloud::pg
