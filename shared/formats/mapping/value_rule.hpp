#pragma once

#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "shared/formats/mapping/numerals.hpp"
#include "shared/formats/mapping/time_rule.hpp"
#include "shared/formats/mapping/value.hpp"
#include "shared/formats/units.hpp"
#include "shared/model/reading.hpp"

namespace waybill::formats {

/// How a mapping reads one signal, of the catalogue or not.
struct ValueRule {
  std::string name;
  std::optional<Signal> signal;
  Lookup from;
  std::vector<std::pair<Lookup, Literal>> where;  ///< All must hold for the rule to apply.
  std::optional<TimeRule> time;                   ///< In place of the record's.

  std::vector<Literal> missing;
  std::vector<std::pair<Literal, std::string>> replacements;
  std::optional<Conversion> scaling;     ///< Comes before the change of unit.
  std::optional<Conversion> fixed_unit;  ///< For when the record names no unit.
  Lookup unit_from;
  std::string target_unit;
  bool keep_text = false;

  bool applies(std::span<const Value> values) const {
    for (const auto& [lookup, literal] : where) {
      if (!literal.matches(lookup.in(values))) return false;
    }
    return true;
  }

  /// Whether a known value is one that stands for "not available".
  bool is_marker(const Value& value) const {
    return (!missing.empty() && is_among(value, missing)) ||
           (value.kind == Value::Kind::text && is_usual_marker(value.text));
  }

  /// The short way of `store`, for a catalogue signal in its usual form. If it returns false it has
  /// changed nothing.
  bool store_usual(const Value& value, Signals& signals) const {
    if (!signal || !replacements.empty() || !unit_from.empty() || scaling) return false;
    if (signal == Signal::ignition) {
      return value.kind == Value::Kind::boolean && signals.set(*signal, value.number);
    }
    if (!value.numeric()) return false;
    return signals.set(*signal, fixed_unit ? (*fixed_unit)(value.number) : value.number);
  }

  /// Puts `value`, which is known, into the reading; or says why it is unusable.
  std::optional<Error> store(const Value& value, std::span<const Value> values, DecimalMark decimal,
                             Reading& reading) const;

 private:
  bool is_usual_marker(std::string_view text) const;
  std::optional<Error> store_as_is(const Value& value, std::span<const Value> values,
                                   DecimalMark decimal, Reading& reading) const;
  std::optional<Error> store_extra(const Value& value, DecimalMark decimal, Reading& reading) const;
  Result<double> measure(const Value& value, std::span<const Value> values,
                         DecimalMark decimal) const;
  Result<Conversion> conversion_from(std::string_view unit) const;

  /// The unit that the last record named, since the next will name it too.
  mutable std::pair<std::string, Conversion> last_unit_;
};

}  // namespace waybill::formats
