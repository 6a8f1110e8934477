#pragma once

#include <optional>

#include "shared/model/reading.hpp"
#include "shared/wire/columns.hpp"

// The successive values of one signal outside the catalogue, which may differ in type. An even word
// is twice the zigzagged change in a number's digits. An odd word is twice a tag, plus one.
namespace waybill::wire {

using ExtraValue = decltype(Extra::value);

class ExtraWriter {
 public:
  /// `value` must live until the next call.
  void put(const ExtraValue& value);
  const std::string& bytes() const { return out_.bytes(); }

 private:
  void put_number(double number);
  void put_tag(std::uint64_t tag) { out_.put_unsigned(tag << 1 | 1); }

  ColumnWriter out_;
  std::int64_t last_digits_ = 0;
  std::uint64_t last_decimals_ = 0;
  std::string_view last_text_;
};

class ExtraReader {
 public:
  explicit ExtraReader(std::string_view bytes) : in_(bytes) {}

  /// Nothing, if the bytes do not hold a value that `Extra` allows.
  std::optional<ExtraValue> get();

 private:
  std::optional<ExtraValue> get_unchecked();

  ColumnReader in_;
  std::uint64_t last_digits_ = 0;
  std::uint64_t decimals_ = 0;
  std::string_view last_text_;
};

}  // namespace waybill::wire
