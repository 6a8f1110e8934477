#include "shared/formats/mapping/value.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "shared/model/text.hpp"

namespace waybill::formats {

std::string spelling(const Value& value) {
  switch (value.kind) {
    case Value::Kind::boolean:
      return value.number != 0 ? "true" : "false";
    case Value::Kind::integer:
      return std::to_string(value.integer);
    case Value::Kind::number:
      return fmt::format("{}", value.number);
    default:
      return std::string(value.text);
  }
}

std::string shown(const Value& value) {
  if (value.kind == Value::Kind::container) return "an object or array";
  return value.kind == Value::Kind::text ? quoted(value.text) : spelling(value);
}

Literal::Literal(std::string text) : text_(std::move(text)), number_(parse_number(text_)) {}

bool Literal::matches(const Value& value) const {
  if (value.numeric()) return number_ == value.number;
  if (value.kind == Value::Kind::boolean) return equal_ignoring_case(spelling(value), text_);
  if (value.kind != Value::Kind::text) return false;
  return number_ ? number_ == parse_number(value.text) : equal_ignoring_case(value.text, text_);
}

bool is_among(const Value& value, std::span<const Literal> literals) {
  return std::ranges::any_of(literals, [&](const Literal& one) { return one.matches(value); });
}

}  // namespace waybill::formats
