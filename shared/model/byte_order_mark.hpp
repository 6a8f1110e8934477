#pragma once

#include <string_view>

namespace waybill {

/// The text after the mark that Windows programs put at the start of UTF-8, if it has one.
constexpr std::string_view without_byte_order_mark(std::string_view text) {
  constexpr std::string_view mark = "\xEF\xBB\xBF";
  return text.starts_with(mark) ? text.substr(mark.size()) : text;
}

}  // namespace waybill
