#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace waybill::formats {

/// What a record holds at one path or in one column.
struct Value {
  enum class Kind : std::uint8_t {
    absent,
    blank,  ///< `null`, `""`, `{}`, `[]` or an empty cell.
    text,
    boolean,
    integer,
    number,
    container,
  };

  Kind kind = Kind::absent;
  double number = 0;         ///< Of a boolean, an integer or a number.
  std::int64_t integer = 0;  ///< Exact, where `number` may be rounded.
  std::string_view text;     ///< Without surrounding spaces.

  static Value of_text(std::string_view text) {
    return {.kind = text.empty() ? Kind::blank : Kind::text, .text = text};
  }
  bool known() const { return kind > Kind::blank; }
  bool numeric() const { return kind == Kind::integer || kind == Kind::number; }
};

/// The value as text: what a person would type for it.
std::string spelling(const Value& value);
/// The value as a message shows it.
std::string shown(const Value& value);

/// A value that a mapping names. It matches text in any letter case, and a number in any spelling.
class Literal {
 public:
  explicit Literal(std::string text);
  bool matches(const Value& value) const;

 private:
  std::string text_;
  std::optional<double> number_;
};

bool is_among(const Value& value, std::span<const Literal> literals);

/// The places where a record may hold something, in order of preference. Each is an index into the
/// mapping's paths, and so into a record's values.
struct Lookup {
  std::vector<std::size_t> slots;
  std::string name;  ///< The paths, quoted, for messages.

  bool empty() const { return slots.empty(); }

  /// The first value that is known, else a blank one if there is any.
  const Value& in(std::span<const Value> values) const {
    static constexpr Value absent;
    const Value* found = &absent;
    for (const std::size_t slot : slots) {
      if (values[slot].known()) return values[slot];
      if (values[slot].kind == Value::Kind::blank) found = &values[slot];
    }
    return *found;
  }
};

}  // namespace waybill::formats
