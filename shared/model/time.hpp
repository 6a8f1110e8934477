#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace waybill {

using Duration = std::chrono::milliseconds;
/// An instant in UTC, to the millisecond. It has 64 bits on every target, unlike `time_t`.
using Time = std::chrono::sys_time<Duration>;

constexpr Time from_unix_ms(std::int64_t ms) {
  return Time{Duration{ms}};
}
constexpr std::int64_t unix_ms(Time time) {
  return time.time_since_epoch().count();
}

/// The years 0000 to 9999: what RFC 3339 can spell.
constexpr bool is_printable(Time time) {
  return unix_ms(time) >= -62'167'219'200'000 && unix_ms(time) < 253'402'300'800'000;
}

/// `2027-01-01T10:00:00.000Z`, or a count of milliseconds for a time that is not printable.
std::string format_time(Time time);

/// Reads RFC 3339, which includes its offset. A space may stand for the `T`, and the offset may
/// lack its colon or its minutes. Digits past the millisecond are cut.
std::optional<Time> parse_time(std::string_view text);

/// Reads a number and a unit, such as `250ms`, `30s`, `1.5 h` or `7d`. A bare number is seconds.
std::optional<Duration> parse_duration(std::string_view text);

}  // namespace waybill
