#include "shared/formats/mapping/numerals.hpp"

#include <algorithm>
#include <cmath>
#include <string>

#include "shared/model/text.hpp"

namespace waybill::formats {
namespace {

constexpr std::size_t max_numeral_bytes = 64;
constexpr std::string_view digits = "0123456789";
constexpr auto npos = std::string_view::npos;

struct Numeral {
  double value;  ///< Taking `mark` to be the decimal mark.
  char mark;     ///< Zero if there is none.
  bool ambiguous;
};

/// Whether `whole` is one to three digits, then any number of threes, each after the same mark.
bool is_grouped(std::string_view whole) {
  if (whole.starts_with('-') || whole.starts_with('+')) whole.remove_prefix(1);
  const std::size_t lead = std::min(whole.find_first_not_of(digits), whole.size());
  if (lead == 0 || lead > 3 || whole.front() == '0' || (whole.size() - lead) % 4 != 0) return false;
  for (std::size_t at = lead; at < whole.size(); at += 4) {
    if (whole[at] != whole[lead] || whole.substr(at + 1, 3).find_first_not_of(digits) != npos) {
      return false;
    }
  }
  return true;
}

std::optional<Numeral> analyse(std::string_view written) {
  if (written.size() > max_numeral_bytes) return std::nullopt;
  std::string text(trim(written));
  for (const std::string_view gap : {"\u00A0", "\u202F", "\u2019", "'"}) {
    for (auto at = text.find(gap); at != npos; at = text.find(gap))
      text.replace(at, gap.size(), " ");
  }
  if (constexpr std::string_view minus = "\u2212"; text.starts_with(minus)) {
    text.replace(0, minus.size(), "-");
  }

  const std::size_t last = text.find_last_of(".,");
  const bool has_mark = last != npos && text.find(text[last]) == last;
  const char mark = has_mark ? text[last] : '\0';
  std::string whole = text.substr(0, has_mark ? last : npos);
  const std::string fraction = has_mark ? text.substr(last + 1) : "";

  const bool grouped = is_grouped(whole);
  const auto group_marks =
      std::erase_if(whole, [](char c) { return c == '.' || c == ',' || c == ' '; });
  if (group_marks > 0 && !grouped) return std::nullopt;
  const auto value = parse_number(has_mark ? whole + '.' + fraction : whole);
  if (!value) return std::nullopt;
  const bool three_digits = fraction.size() == 3 && fraction.find_first_not_of(digits) == npos;
  return Numeral{*value, mark, grouped && group_marks == 0 && three_digits};
}

}  // namespace

std::optional<Result<double>> read_numeral(std::string_view text, DecimalMark mark) {
  const bool point_is_decimal = mark == DecimalMark::point || mark == DecimalMark::likely_point;
  if (point_is_decimal || text.find('.') == npos) {
    if (const auto plain = parse_number(text)) return *plain;
  }
  const auto numeral = analyse(text);
  if (!numeral) return std::nullopt;
  if (!numeral->ambiguous ||
      (numeral->mark == '.' ? point_is_decimal : mark == DecimalMark::comma)) {
    return numeral->value;
  }
  if (mark == DecimalMark::point || mark == DecimalMark::comma) {
    return std::round(numeral->value * 1'000);
  }
  return Error{quoted(text) +
               R"( may have decimals or thousands: set decimal = "," or "." in the mapping)"};
}

std::optional<DecimalMark> proven_mark(std::string_view text) {
  if (text.find_first_of(".,") == npos) return std::nullopt;
  const auto numeral = analyse(text);
  if (!numeral || numeral->ambiguous || numeral->mark == '\0') return std::nullopt;
  return numeral->mark == '.' ? DecimalMark::point : DecimalMark::comma;
}

}  // namespace waybill::formats
