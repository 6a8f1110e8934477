#include "shared/formats/mapping/value_rule.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "shared/model/text.hpp"

namespace waybill::formats {
namespace {

bool is_one_of(std::string_view text, std::initializer_list<std::string_view> words) {
  return std::ranges::any_of(words, [&](std::string_view word) {
    return word.size() == text.size() && equal_ignoring_case(text, word);
  });
}

Result<double> read_switch(const Value& value) {
  if (value.kind == Value::Kind::text) {
    if (is_one_of(value.text, {"true", "on", "yes", "1", "1.0"})) return 1.0;
    if (is_one_of(value.text, {"false", "off", "no", "0", "0.0"})) return 0.0;
  } else if (value.kind != Value::Kind::container && (value.number == 0 || value.number == 1)) {
    return value.number;
  }
  return Error{shown(value) + " is neither on nor off: list it under values"};
}

/// Whether reading the text as a number would lose something, as with `007` or a SIM's number.
bool is_code(std::string_view text) {
  return text.find_first_not_of("0123456789", text.starts_with('+') ? 1 : 0) == text.npos &&
         (text.size() > 15 || text.starts_with('+') || (text.size() > 1 && text.starts_with('0')));
}

}  // namespace

bool ValueRule::is_usual_marker(std::string_view text) const {
  if (keep_text || text.size() > 4) return false;
  if (is_one_of(text, {"n/a", "#n/a", "nan", "null"})) return true;
  return signal && replacements.empty() && is_one_of(text, {"na", "none", "-"});
}

std::optional<Error> ValueRule::store(const Value& value, std::span<const Value> values,
                                      DecimalMark decimal, Reading& reading) const {
  for (const auto& [literal, replacement] : replacements) {
    if (!literal.matches(value)) continue;
    return store_as_is(Value::of_text(replacement), values, DecimalMark::point, reading);
  }
  // A list of the ignition's states replaces the usual meanings of 0, 1, on and off.
  if (signal == Signal::ignition && !replacements.empty() && value.kind != Value::Kind::boolean) {
    return Error{shown(value) + " is not listed under values"};
  }
  return store_as_is(value, values, decimal, reading);
}

std::optional<Error> ValueRule::store_as_is(const Value& value, std::span<const Value> values,
                                            DecimalMark decimal, Reading& reading) const {
  if (!signal && !scaling && target_unit.empty()) return store_extra(value, decimal, reading);
  const Result<double> number =
      signal == Signal::ignition ? read_switch(value) : measure(value, values, decimal);
  if (!number) return number.error();
  if (signal) {
    if (reading.signals.set(*signal, *number)) return std::nullopt;
    const SignalInfo& about = info(*signal);
    return Error{fmt::format("{} gives {:g} {}, outside {} to {}", shown(value), *number,
                             about.unit, about.min, about.max)};
  }
  if (!std::isfinite(*number)) return Error{shown(value) + " is too large"};
  reading.extra.push_back({name, *number});
  return std::nullopt;
}

std::optional<Error> ValueRule::store_extra(const Value& value, DecimalMark decimal,
                                            Reading& reading) const {
  const auto keep = [&](auto content) {
    reading.extra.push_back({name, std::move(content)});
    return std::nullopt;
  };
  if (value.kind == Value::Kind::container) return Error{shown(value) + " is not one value"};
  if (value.kind != Value::Kind::text) {
    const bool exact = value.kind != Value::Kind::integer || std::abs(value.number) < 0x1p53;
    if (keep_text || !exact) return keep(spelling(value));
    return value.numeric() ? keep(value.number) : keep(value.number != 0);
  }
  if (!keep_text && !is_code(value.text)) {
    if (is_one_of(value.text, {"true", "false"})) return keep(value.text.size() == 4);
    if (const auto number = read_numeral(value.text, decimal)) {
      if (!*number) return number->error();
      return keep(**number);
    }
  }
  if (value.text.size() > max_extra_text_bytes) return Error{"the text is over 4,096 bytes"};
  if (!is_text(value.text)) return Error{shown(value) + " is not UTF-8 text"};
  return keep(std::string(value.text));
}

Result<double> ValueRule::measure(const Value& value, std::span<const Value> values,
                                  DecimalMark decimal) const {
  double number = value.number;
  std::string_view unit = unit_from.empty() ? std::string_view() : unit_from.in(values).text;
  if (!value.numeric()) {
    auto numeral = read_numeral(value.text, decimal);
    if (!numeral && !scaling) {  // Perhaps it carries its unit, as in "62 mph" or "55%".
      const std::size_t end =
          std::min(value.text.find_first_not_of("+-0123456789., "), value.text.size());
      unit = value.text.substr(end);
      if (!unit.empty() && conversion_from(unit))
        numeral = read_numeral(value.text.substr(0, end), decimal);
    }
    if (!numeral) return Error{shown(value) + " is not a number"};
    if (!*numeral) return numeral->error();
    number = **numeral;
  }
  if (scaling) number = (*scaling)(number);
  if (!unit.empty()) {
    const Result<Conversion> conversion = conversion_from(unit);
    if (!conversion) return conversion.error();
    return (*conversion)(number);
  }
  if (fixed_unit) return (*fixed_unit)(number);
  if (!unit_from.empty())
    return Error{fmt::format("{} has no unit in {}", shown(value), unit_from.name)};
  return number;
}

Result<Conversion> ValueRule::conversion_from(std::string_view unit) const {
  if (unit == last_unit_.first) return last_unit_.second;
  Result<Conversion> conversion = find_conversion(unit, target_unit);
  if (conversion) last_unit_ = {std::string(unit), *conversion};
  return conversion;
}

}  // namespace waybill::formats
