#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "shared/formats/mapping/numerals.hpp"
#include "shared/formats/mapping/value.hpp"
#include "shared/formats/time_zone.hpp"

namespace waybill::formats {

/// How a mapping reads a time. With no format it takes only spellings that have one meaning.
struct TimeRule {
  Lookup from;
  Lookup date;  ///< Goes before `from`, with a space between.
  std::vector<Literal> missing;
  std::optional<TimeZone> zone;

  /// Takes `rfc3339`, `unix_s`, `unix_ms`, `unix_us`, `unix_ns` or a `strptime` pattern.
  std::optional<Error> set_format(std::string_view name);

  Result<Time> read(std::span<const Value> values, DecimalMark decimal) const;

 private:
  Result<Time> from_number(double count) const;
  Result<Time> from_text(std::string_view text) const;
  Result<Time> place(const WrittenTime& written) const;

  std::string format_;  ///< As the user wrote it.
  std::string pattern_;
  double microseconds_per_unit_ = 0;
};

}  // namespace waybill::formats
