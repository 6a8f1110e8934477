#pragma once

#include <string_view>
#include <tuple>
#include <type_traits>

#include "shared/model/records.hpp"

// The fields of each transit record, listed once for the code that checks, prints and encodes them.
// Their order is part of the stored formats, and matches transit.fbs: add at the end only.
namespace waybill::transit {

enum class Rule {
  plain,     ///< For text: a name, or empty.
  required,  ///< A name.
  prose,
  seconds,  ///< No greater in size than `max_transit_seconds`.
};

template <class Record, class Value>
struct Field {
  std::string_view name;
  Value Record::* member;
  Rule rule = Rule::plain;
};
template <class Record, class Value>
Field(const char*, Value Record::*, Rule = Rule::plain) -> Field<Record, Value>;

template <class Record>
inline constexpr std::tuple<> fields{};

template <>
inline constexpr std::tuple fields<Delay>{
    Field{"trip_id", &Delay::trip_id, Rule::required},
    Field{"service_date", &Delay::service_date},
    Field{"start_time_s", &Delay::start_time_s, Rule::seconds},
    Field{"vehicle_id", &Delay::vehicle_id},
    Field{"line_id", &Delay::line_id},
    Field{"line_name", &Delay::line_name},
    Field{"mode", &Delay::mode},
    Field{"operator_id", &Delay::operator_id},
    Field{"operator_name", &Delay::operator_name},
    Field{"stop_id", &Delay::stop_id},
    Field{"stop_sequence", &Delay::stop_sequence},
    Field{"station_id", &Delay::station_id},
    Field{"station_name", &Delay::station_name},
    Field{"station_place", &Delay::station_place},
    Field{"measured_at", &Delay::measured_at},
    Field{"delay_s", &Delay::delay_s, Rule::seconds},
    Field{"cancelled", &Delay::cancelled},
};

template <>
inline constexpr std::tuple fields<Arrival>{
    Field{"line_id", &Arrival::line_id, Rule::required},
    Field{"line_name", &Arrival::line_name},
    Field{"mode", &Arrival::mode},
    Field{"stop_id", &Arrival::stop_id, Rule::required},
    Field{"stop_name", &Arrival::stop_name},
    Field{"platform", &Arrival::platform},
    Field{"direction", &Arrival::direction},
    Field{"destination_id", &Arrival::destination_id},
    Field{"destination_name", &Arrival::destination_name},
    Field{"vehicle_id", &Arrival::vehicle_id},
    Field{"measured_at", &Arrival::measured_at},
    Field{"expected_at", &Arrival::expected_at},
    Field{"wait_s", &Arrival::wait_s, Rule::seconds},
};

template <>
inline constexpr std::tuple fields<LineStatus>{
    Field{"line_id", &LineStatus::line_id, Rule::required},
    Field{"line_name", &LineStatus::line_name},
    Field{"mode", &LineStatus::mode},
    Field{"severity", &LineStatus::severity},
    Field{"description", &LineStatus::description, Rule::prose},
    Field{"reason", &LineStatus::reason, Rule::prose},
};

template <>
inline constexpr std::tuple fields<Stop>{
    Field{"stop_id", &Stop::stop_id, Rule::required},
    Field{"name", &Stop::name},
    Field{"station_id", &Stop::station_id},
    Field{"modes", &Stop::modes},
    Field{"place", &Stop::place},
};

template <>
inline constexpr std::tuple fields<ServiceAlert::Period>{
    Field{"start", &ServiceAlert::Period::start},
    Field{"end", &ServiceAlert::Period::end},
};

template <>
inline constexpr std::tuple fields<ServiceAlert::Subject>{
    Field{"operator_id", &ServiceAlert::Subject::operator_id},
    Field{"line_id", &ServiceAlert::Subject::line_id},
    Field{"trip_id", &ServiceAlert::Subject::trip_id},
    Field{"stop_id", &ServiceAlert::Subject::stop_id},
};

template <>
inline constexpr std::tuple fields<ServiceAlert>{
    Field{"alert_id", &ServiceAlert::alert_id, Rule::required},
    Field{"measured_at", &ServiceAlert::measured_at},
    Field{"cause", &ServiceAlert::cause},
    Field{"effect", &ServiceAlert::effect},
    Field{"severity", &ServiceAlert::severity},
    Field{"header", &ServiceAlert::header, Rule::prose},
    Field{"description", &ServiceAlert::description, Rule::prose},
    Field{"url", &ServiceAlert::url, Rule::prose},
    Field{"periods", &ServiceAlert::periods},
    Field{"subjects", &ServiceAlert::subjects},
};

template <>
inline constexpr std::tuple fields<Snapshot>{
    Field{"measured_at", &Snapshot::measured_at},
    Field{"entities", &Snapshot::entities},
};

/// Calls `visit(field)` for each field of a record type, in order. The stamp is not among them.
template <class Record, class Visit>
void for_each_field(Visit visit) {
  std::apply([&](const auto&... field) { (visit(field), ...); }, fields<Record>);
}

/// Calls `visit(list)` for each list of transit records in a `Records`, in the stored order.
template <class Visit>
void for_each_list(auto& records, Visit visit) {
  visit(records.delays);
  visit(records.arrivals);
  visit(records.line_statuses);
  visit(records.stops);
  visit(records.service_alerts);
  visit(records.snapshots);
}

/// The first rule of transit.hpp that a record breaks.
template <class Record>
std::optional<Error> check(const Record& record);
/// The first that any transit record among them breaks.
std::optional<Error> check_all(const Records& records);

/// How many of them are transit records.
std::size_t count(const Records& records);

/// The place at those degrees, unless they are off the Earth or are (0, 0).
std::optional<Coordinates> place_at(double latitude, double longitude);

}  // namespace waybill::transit
