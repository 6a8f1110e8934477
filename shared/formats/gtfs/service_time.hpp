#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string_view>

#include "shared/formats/time_zone.hpp"

// GTFS counts a time of day from the start of a service day, and goes on past 24:00:00.
namespace waybill::formats::gtfs {

/// `20230806`, or `2023-08-06`.
std::optional<std::chrono::sys_days> parse_service_date(std::string_view text);

/// `28:10:00`, `7:05:00` or `7:05`, as seconds.
std::optional<std::int32_t> parse_time_of_day(std::string_view text);

/// The instant of a time of day. A service day starts 12 hours before local noon, which is not
/// midnight on the days that the clocks change.
Time instant_of(const TimeZone& zone, std::chrono::sys_days service_date, std::int32_t time_s);

/// The service day on which that time of day comes closest to `near`.
std::chrono::sys_days nearest_service_date(const TimeZone& zone, std::int32_t time_s, Time near);

}  // namespace waybill::formats::gtfs
