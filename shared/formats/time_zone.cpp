#include "shared/formats/time_zone.hpp"

#include <cctz/time_zone.h>

#include "shared/model/text.hpp"

namespace waybill::formats {
namespace {

using std::chrono::seconds;

constexpr cctz::civil_second epoch(1970, 1, 1, 0, 0, 0);

/// The library opens any path that it is given, and a zone's name may come from a feed.
bool is_zone_name(std::string_view name) {
  constexpr std::string_view allowed =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789/_+-";
  return !name.empty() && name.front() != '/' && name != "localtime" &&
         name.find_first_not_of(allowed) == std::string_view::npos;
}

}  // namespace

struct TimeZone::Rules {
  cctz::time_zone zone;
};

Result<TimeZone> TimeZone::find(std::string_view name) {
  name = trim(name);
  Rules rules;
  const bool from_utc = equal_ignoring_case(name.substr(0, 3), "UTC");
  const std::string offset(from_utc ? name.substr(3) : name);
  if (from_utc && offset.empty()) {
    rules.zone = cctz::utc_time_zone();
  } else if (const auto midnight = parse_time("1970-01-01T00:00:00" + offset)) {
    rules.zone = cctz::fixed_time_zone(-std::chrono::floor<seconds>(midnight->time_since_epoch()));
  } else if (!is_zone_name(name) || !cctz::load_time_zone(std::string(name), &rules.zone)) {
    return Error{"unknown time zone " + quoted(name) +
                 R"( (write it like "Europe/Amsterdam", "UTC" or "+01:00"; names need tzdata))"};
  }
  return TimeZone(std::make_shared<const Rules>(rules));
}

TimeZone::Instant TimeZone::to_utc(LocalTime local) const {
  const auto whole = std::chrono::floor<seconds>(local);
  const auto found = rules_->zone.lookup(epoch + whole.time_since_epoch().count());
  using Lookup = cctz::time_zone::civil_lookup;
  const Instant::Kind kind = found.kind == Lookup::UNIQUE    ? Instant::Kind::unique
                             : found.kind == Lookup::SKIPPED ? Instant::Kind::skipped
                                                             : Instant::Kind::repeated;
  return {kind, found.pre + (local - whole)};
}

LocalTime TimeZone::to_local(Time time) const {
  const seconds offset(rules_->zone.lookup(std::chrono::floor<seconds>(time)).offset);
  return LocalTime(time.time_since_epoch() + offset);
}

}  // namespace waybill::formats
