#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace waybill {

inline constexpr std::size_t max_name_bytes = 200;

/// Valid UTF-8 with no NUL: what JSON and Postgres can both hold.
bool is_text(std::string_view bytes);

/// Text of 1 to `max_name_bytes` bytes with no control character: a vehicle id or a signal's name.
bool is_name(std::string_view bytes);

/// 1 to 64 ASCII letters, digits, `.`, `_` and `-`, the first a letter or digit. Gateways and
/// sources have such names, which are safe in a topic, a path, a URL and an ACL.
bool is_plain_name(std::string_view text);

/// Any bytes in double quotes, for a message: always text, on one line, and cut after `limit`.
/// It is an object so that argument-dependent lookup cannot prefer `std::quoted`.
struct Quoted {
  std::string operator()(std::string_view bytes, std::size_t limit = 80) const;
};
inline constexpr Quoted quoted;

std::string_view trim(std::string_view text);
constexpr char lower_letter(char c) {
  return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
}
std::string lower_case(std::string_view text);                     ///< ASCII letters only.
bool equal_ignoring_case(std::string_view a, std::string_view b);  ///< ASCII letters only.

/// The whole of `text`, spaces aside, as a finite number with a decimal point.
std::optional<double> parse_number(std::string_view text);

/// Whether all of `text` matches a pattern in which `*` is any run of bytes and `?` is one byte.
bool matches_glob(std::string_view pattern, std::string_view text);

/// ` (did you mean "km/h"?)` if one of `known` is close to `typed`, else nothing.
std::string did_you_mean(std::string_view typed, std::span<const std::string_view> known);

}  // namespace waybill
