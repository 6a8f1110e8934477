#include "shared/model/transit_fields.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "shared/model/text.hpp"

namespace waybill::transit {
namespace {

using Fault = std::optional<std::string>;

Fault fault(const std::string& text, Rule rule) {
  if (text.empty()) return rule == Rule::required ? Fault("is missing") : std::nullopt;
  const bool prose = rule == Rule::prose;
  const std::size_t limit = prose ? max_prose_bytes : max_name_bytes;
  if (text.size() > limit) return fmt::format("is longer than {} bytes", limit);
  if (prose ? is_text(text) : is_name(text)) return std::nullopt;
  return fmt::format("{} is not plain UTF-8 text", quoted(text));
}

Fault fault(std::int32_t number, Rule rule) {
  if (rule != Rule::seconds || std::abs(std::int64_t{number}) <= max_transit_seconds) return {};
  return fmt::format("{} is more than {} days", number, max_transit_seconds / 86'400);
}

Fault fault(bool /*flag*/, Rule /*rule*/) {
  return std::nullopt;
}

Fault fault(Time time, Rule /*rule*/) {
  return is_printable(time) ? std::nullopt : Fault("is outside the years 0 to 9999");
}

Fault fault(std::chrono::sys_days day, Rule rule) {
  // Clamped, as a wild count of days would overflow as milliseconds.
  const auto count =
      std::clamp<std::int64_t>(day.time_since_epoch().count(), -9'999'999, 9'999'999);
  return fault(Time(std::chrono::days(count)), rule);
}

Fault fault(Coordinates place, Rule /*rule*/) {
  if (place_at(place.latitude_e7 / 1e7, place.longitude_e7 / 1e7)) return std::nullopt;
  return "is no place on Earth";
}

template <class Value>
Fault fault(const std::optional<Value>& value, Rule rule) {
  return value ? fault(*value, rule) : std::nullopt;
}

template <class Part>
Fault fault(const std::vector<Part>& parts, Rule /*rule*/) {
  if (parts.size() > max_alert_parts) return fmt::format("are more than {}", max_alert_parts);
  for (const Part& part : parts) {
    if (const auto error = check(part)) return "have one whose " + error->message;
  }
  return std::nullopt;
}

}  // namespace

template <class Record>
std::optional<Error> check(const Record& record) {
  std::optional<Error> error;
  for_each_field<Record>([&](const auto& field) {
    if (error) return;
    if (const Fault found = fault(record.*field.member, field.rule)) {
      error = Error{std::string(field.name) + " " + *found};
    }
  });
  return error;
}

template std::optional<Error> check(const Delay&);
template std::optional<Error> check(const Arrival&);
template std::optional<Error> check(const LineStatus&);
template std::optional<Error> check(const Stop&);
template std::optional<Error> check(const ServiceAlert&);
template std::optional<Error> check(const Snapshot&);

std::optional<Error> check_all(const Records& records) {
  std::optional<Error> error;
  for_each_list(records, [&](const auto& list) {
    for (auto record = list.begin(); record != list.end() && !error; ++record)
      error = check(*record);
  });
  if (error) error->message.insert(0, "a transit record is unsound: ");
  return error;
}

std::size_t count(const Records& records) {
  std::size_t total = 0;
  for_each_list(records, [&](const auto& list) { total += list.size(); });
  return total;
}

std::optional<Coordinates> place_at(double latitude, double longitude) {
  if (!(std::abs(latitude) <= 90 && std::abs(longitude) <= 180)) return std::nullopt;
  const Coordinates place{static_cast<std::int32_t>(std::lround(latitude * 1e7)),
                          static_cast<std::int32_t>(std::lround(longitude * 1e7))};
  return place == Coordinates{} ? std::nullopt : std::optional(place);
}

}  // namespace waybill::transit
