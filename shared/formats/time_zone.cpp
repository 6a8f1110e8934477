#include "shared/formats/time_zone.hpp"

#include <cctz/time_zone.h>

#include <algorithm>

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

std::string in_library_spelling(std::string_view pattern) {
  static constexpr std::pair<std::string_view, std::string_view> changes[] = {
      {"%Y", "%E4Y"},       {"%F", "%E4Y-%m-%d"}, {"%S.%f", "%E*S"}, {"%S", "%E*S"},
      {"%T", "%H:%M:%E*S"}, {"%z", "%Ez"},        {"%%", "%%"}};
  std::string spelled;
  while (!pattern.empty()) {
    const auto* change = std::ranges::find_if(changes, [&](const auto& one) {
      return pattern.starts_with('%') && pattern.starts_with(one.first);
    });
    const bool changed = change != std::end(changes);
    spelled += changed ? change->second : pattern.substr(0, 1);
    pattern.remove_prefix(changed ? change->first.size() : 1);
  }
  return spelled;
}

}  // namespace

std::optional<WrittenTime> read_written_time(std::string_view pattern, std::string_view text) {
  Time time;
  if (!cctz::parse(in_library_spelling(pattern), std::string(text), cctz::utc_time_zone(), &time)) {
    return std::nullopt;
  }
  return WrittenTime{LocalTime(time.time_since_epoch()), pattern.find("%z") != pattern.npos};
}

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
