#include "shared/formats/nmea/fix_parser.hpp"

#include <fmt/core.h>

namespace waybill::formats {

Time undo_week_rollover(Time fix, std::optional<Time> trusted) {
  constexpr Duration era = std::chrono::weeks(1024);
  constexpr Duration near = std::chrono::days(1);
  if (!trusted || fix > *trusted) return fix;
  const Time corrected = fix + (*trusted - fix + near) / era * era;
  return std::chrono::abs(corrected - *trusted) <= near ? corrected : fix;
}

void FixParser::add_fix(Time at, Signals signals, const Context& context, Parsed& out) {
  signals.drop_false_position();
  if (!signals.has(Signal::latitude)) return;
  add_reading(undo_week_rollover(at, context.trusted_now), context, out).signals = signals;
}

void FixParser::set(Signals& signals, Signal signal, std::optional<double> value, Parsed& out) {
  if (!value || signals.set(signal, *value)) return;
  leave_out(out,
            [&] { return fmt::format("{} of {} is out of range", info(signal).name, *value); });
}

}  // namespace waybill::formats
