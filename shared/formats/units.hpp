#pragma once

#include <string_view>

#include "shared/model/result.hpp"

namespace waybill::formats {

/// A linear change of unit.
struct Conversion {
  double scale = 1;
  double offset = 0;

  double operator()(double value) const { return value * scale + offset; }
};

/// How to turn a value in `from` into one in `to`, such as a catalogue signal's unit. Names match
/// in any letter case and in their usual spellings: `km/h`, `KPH` and `kmh` are one unit, and so
/// are `°F`, `deg F` and `fahrenheit`. The error suggests a name, or lists those that fit.
Result<Conversion> find_conversion(std::string_view from, std::string_view to);

}  // namespace waybill::formats
