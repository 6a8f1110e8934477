#pragma once

#include <optional>
#include <string>
#include <vector>

#include "shared/formats/mapping/time_rule.hpp"
#include "shared/formats/mapping/value_rule.hpp"
#include "shared/runtime/config.hpp"

namespace waybill::formats {

/// A mapping file, checked. It says nothing of JSON or CSV: a reader finds the value of each path
/// in a record, and the rules turn those values into readings. See docs/mappings.md.
struct Mapping {
  enum class Syntax { json, csv };

  struct Path {
    std::string text;
    Config origin;  ///< Where it was first written, for messages.
  };
  std::vector<Path> paths;

  Lookup vehicle;
  /// A record in which any of these holds is rejected.
  std::vector<std::pair<Lookup, Literal>> reject;
  std::optional<TimeRule> time;
  bool gateway_timed = false;
  std::vector<ValueRule> rules;
  std::optional<DecimalMark> decimal;

  // For JSON.
  Lookup records;
  Lookup error;

  // For CSV.
  std::optional<char> separator;
  std::vector<std::string> columns;  ///< For a file with no header.
};

/// Throws ConfigError.
Mapping read_mapping(const Config& file, Mapping::Syntax syntax);

}  // namespace waybill::formats
