#pragma once

#include <concepts>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "shared/model/time.hpp"

namespace waybill {

/// Appends compact JSON to a string, which must outlive it. It places the commas; the caller
/// balances the brackets. Strings must be valid UTF-8.
class JsonWriter {
 public:
  explicit JsonWriter(std::string& out) : out_(out) {}

  JsonWriter& begin_object() { return open('{'); }
  JsonWriter& end_object() { return close('}'); }
  JsonWriter& begin_array() { return open('['); }
  JsonWriter& end_array() { return close(']'); }
  JsonWriter& key(std::string_view name);

  JsonWriter& value(std::string_view text);
  JsonWriter& value(const char* text) { return value(std::string_view(text)); }
  JsonWriter& value(bool flag) { return raw(flag ? "true" : "false"); }
  JsonWriter& value(double number);  ///< `null` unless finite.
  JsonWriter& value(Time time) { return value(format_time(time)); }
  JsonWriter& value(std::integral auto number) { return raw(std::to_string(number)); }
  /// A value that is JSON already.
  JsonWriter& raw(std::string_view json);

  template <class T>
  JsonWriter& field(std::string_view name, const T& content) {
    return key(name).value(content);
  }
  /// An unknown value is left out.
  template <class T>
  JsonWriter& field(std::string_view name, const std::optional<T>& content) {
    return content ? field(name, *content) : *this;
  }

 private:
  JsonWriter& open(char bracket);
  JsonWriter& close(char bracket);

  std::string& out_;
  bool after_value_ = false;
};

}  // namespace waybill
