#include "shared/model/text.hpp"

#include <fmt/core.h>
#include <simdjson.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <numeric>
#include <vector>

namespace waybill {
namespace {

bool is_control(unsigned char c) {
  return c < 0x20 || c == 0x7f;
}
bool is_alphanumeric(char c) {
  return (c >= '0' && c <= '9') || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

/// The length of the well-formed character of several bytes that `bytes` starts with, or 0.
std::size_t wide_character(std::string_view bytes) {
  for (std::size_t length = 2; length <= std::min<std::size_t>(4, bytes.size()); ++length) {
    if (is_text(bytes.substr(0, length))) return length;
  }
  return 0;
}

std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 1; j < row.size(); ++j) {
      const std::size_t replace =
          diagonal + (lower_letter(letter) == lower_letter(b[j - 1]) ? 0 : 1);
      diagonal = row[j];
      row[j] = std::min({replace, row[j] + 1, row[j - 1] + 1});
    }
  }
  return row.back();
}

}  // namespace

bool is_text(std::string_view bytes) {
  return bytes.empty() || (bytes.find('\0') == std::string_view::npos &&
                           simdjson::validate_utf8(bytes.data(), bytes.size()));
}

bool is_name(std::string_view bytes) {
  if (bytes.empty() || bytes.size() > max_name_bytes) return false;
  unsigned bits = 0;
  for (const unsigned char c : bytes) {
    if (is_control(c)) return false;
    bits |= c;
  }
  return bits < 0x80 || is_text(bytes);
}

bool is_plain_name(std::string_view text) {
  const auto allowed = [](char c) {
    return is_alphanumeric(c) || c == '.' || c == '_' || c == '-';
  };
  return !text.empty() && text.size() <= 64 && is_alphanumeric(text[0]) &&
         std::ranges::all_of(text, allowed);
}

std::string Quoted::operator()(std::string_view bytes, std::size_t limit) const {
  std::string text = "\"";
  const std::size_t end = std::min(bytes.size(), limit);
  std::size_t at = 0;
  while (at < end && bytes[at] >= ' ' && bytes[at] <= '~') ++at;
  text.reserve(end + 5);
  text += bytes.substr(0, at);
  while (at < end) {
    const auto byte = static_cast<unsigned char>(bytes[at]);
    const std::size_t length = byte < 0x80 ? 1 : wide_character(bytes.substr(at));
    if (byte == '\n') {
      text += "\\n";
    } else if (length == 0 || is_control(byte)) {
      text += fmt::format("\\x{:02x}", byte);
    } else {
      text += bytes.substr(at, length);
    }
    at += std::max<std::size_t>(length, 1);
  }
  text += at < bytes.size() ? "...\"" : "\"";
  return text;
}

std::string_view trim(std::string_view text) {
  const auto is_space = [](char c) { return c == ' ' || c == '\t' || c == '\r' || c == '\n'; };
  while (!text.empty() && is_space(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_space(text.back())) text.remove_suffix(1);
  return text;
}

std::string lower_case(std::string_view text) {
  std::string result(text);
  std::ranges::transform(result, result.begin(), lower_letter);
  return result;
}

bool equal_ignoring_case(std::string_view a, std::string_view b) {
  return std::ranges::equal(a, b,
                            [](char x, char y) { return lower_letter(x) == lower_letter(y); });
}

std::optional<double> parse_number(std::string_view text) {
  text = trim(text);
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  double value = 0;
  const auto [stop, error] = std::from_chars(text.begin(), text.end(), value);
  if (error != std::errc() || stop != text.end() || !std::isfinite(value)) return std::nullopt;
  return value;
}

bool matches_glob(std::string_view pattern, std::string_view text) {
  std::size_t p = 0;
  std::size_t t = 0;
  std::size_t after_star = 0;  // Zero until there has been a star.
  std::size_t star_took_until = 0;
  while (t < text.size()) {
    if (p < pattern.size() && pattern[p] == '*') {
      after_star = ++p;
      star_took_until = t;
    } else if (p < pattern.size() && (pattern[p] == '?' || pattern[p] == text[t])) {
      ++p;
      ++t;
    } else if (after_star != 0) {
      p = after_star;
      t = ++star_took_until;
    } else {
      return false;
    }
  }
  return pattern.find_first_not_of('*', p) == std::string_view::npos;
}

std::string did_you_mean(std::string_view typed, std::span<const std::string_view> known) {
  if (typed.size() > max_name_bytes) return "";
  std::string_view best;
  std::size_t best_distance = typed.size() / 3 + 2;
  for (const std::string_view candidate : known) {
    const std::size_t distance = edit_distance(typed, candidate);
    if (distance < best_distance && distance < candidate.size()) {
      best = candidate;
      best_distance = distance;
    }
  }
  return best.empty() ? "" : fmt::format(" (did you mean {}?)", quoted(best));
}

}  // namespace waybill
