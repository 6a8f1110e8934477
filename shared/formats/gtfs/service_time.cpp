#include "shared/formats/gtfs/service_time.hpp"

#include <algorithm>
#include <string>

namespace waybill::formats::gtfs {
namespace {

using namespace std::chrono;

/// Precondition: at most nine characters.
std::optional<std::int32_t> digits(std::string_view text) {
  if (text.empty()) return std::nullopt;
  std::int32_t number = 0;
  for (const char digit : text) {
    if (digit < '0' || digit > '9') return std::nullopt;
    number = number * 10 + (digit - '0');
  }
  return number;
}

}  // namespace

std::optional<sys_days> parse_service_date(std::string_view text) {
  const bool dashed = text.size() == 10 && text[4] == '-' && text[7] == '-';
  if (!dashed && text.size() != 8) return std::nullopt;
  const auto y = digits(text.substr(0, 4));
  const auto m = digits(text.substr(dashed ? 5 : 4, 2));
  const auto d = digits(text.substr(dashed ? 8 : 6));
  if (!y || !m || !d) return std::nullopt;
  const year_month_day date = year(*y) / *m / *d;
  return date.ok() ? std::optional(sys_days(date)) : std::nullopt;
}

std::optional<std::int32_t> parse_time_of_day(std::string_view text) {
  const auto colon = static_cast<std::size_t>(std::ranges::find(text, ':') - text.begin());
  const std::string_view rest = text.substr(colon);
  const bool has_seconds = rest.size() == 6 && rest[3] == ':';
  if (colon > 3 || (!has_seconds && rest.size() != 3)) return std::nullopt;
  const auto h = digits(text.substr(0, colon));
  const auto m = digits(rest.substr(1, 2));
  const auto s = has_seconds ? digits(rest.substr(4)) : 0;
  if (!h || !m || !s || *h >= 30 * 24 || *m > 59 || *s > 59) return std::nullopt;
  return *h * 3'600 + *m * 60 + *s;
}

Time instant_of(const TimeZone& zone, sys_days service_date, std::int32_t time_s) {
  const Time noon = zone.to_utc(local_days(service_date.time_since_epoch()) + 12h).time;
  return noon - 12h + seconds(time_s);
}

sys_days nearest_service_date(const TimeZone& zone, std::int32_t time_s, Time near) {
  return sys_days(round<days>(zone.to_local(near - seconds(time_s))).time_since_epoch());
}

}  // namespace waybill::formats::gtfs
