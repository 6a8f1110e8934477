#pragma once

#include "shared/formats/line_parser.hpp"

namespace waybill::formats {

/// GPS counts weeks in ten bits, so an old receiver dates its fixes 1,024 weeks early, or a
/// multiple of that. Gives the time so corrected if that brings it within a day of `trusted`, else
/// as it is.
Time undo_week_rollover(Time fix, std::optional<Time> trusted);

/// What the formats of a GNSS receiver share: each gives one reading per fix.
class FixParser : public LineParser {
 protected:
  /// Appends a reading, unless `signals` has no true position.
  static void add_fix(Time at, Signals signals, const Context& context, Parsed& out);
  /// Sets a signal to `value`, if that is known, and counts a value that is out of range.
  static void set(Signals& signals, Signal signal, std::optional<double> value, Parsed& out);
};

}  // namespace waybill::formats
