#include "cloud/unpack/admission.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "cloud/storage/postgres.hpp"
#include "shared/model/text.hpp"
#include "shared/runtime/system.hpp"

namespace waybill::cloud {
namespace {

bool matches_any(const std::vector<std::string>& globs, std::string_view name) {
  return std::ranges::any_of(globs, [&](const auto& glob) { return matches_glob(glob, name); });
}

/// A feed's vehicles cannot be named in advance.
bool admits_any_vehicle(const Enrolment& enrolment, const Batch& batch) {
  return batch.format == "gtfs-rt" && matches_any(enrolment.feeds, batch.source);
}

}  // namespace

std::map<std::string, Enrolment> read_enrolments(pg::Connection& db,
                                                 const std::set<std::string>& gateways) {
  std::map<std::string, Enrolment> enrolments;
  if (gateways.empty()) return enrolments;
  pg::Array names(pg::Type::text);
  for (const std::string& name : gateways) {
    enrolments[name] = {};
    names.text(name);
  }
  for (const pg::Row row : db.execute(
           "SELECT name, vehicles, feeds, revoked_at FROM gateways WHERE name = ANY($1::text[])",
           {names})) {
    enrolments[row[0].string()] = {true, row[1].texts(), row[2].texts(), row[3].optional_time()};
  }
  return enrolments;
}

std::optional<Error> check_gateway(const Enrolment& enrolment, const Provenance& provenance) {
  if (!enrolment.known) return Error{"the gateway " + provenance.gateway + " is not enrolled"};
  if (enrolment.revoked_at && provenance.received_at >= *enrolment.revoked_at) {
    return Error{fmt::format("the gateway {} was revoked at {}", provenance.gateway,
                             format_time(*enrolment.revoked_at))};
  }
  return std::nullopt;
}

void qualify_feed_vehicles(Batch& batch, const Enrolment& enrolment) {
  if (!admits_any_vehicle(enrolment, batch)) return;
  const std::string prefix = batch.source + ':';
  std::vector<std::string> named = enrolment.vehicles;
  std::erase(named, "*");
  for (Reading& reading : batch.records.readings) {
    std::string& id = reading.vehicle_id;
    // A dead letter that is replayed has its prefix already.
    if (id.starts_with(prefix) || matches_any(named, id)) continue;
    if (prefix.size() + id.size() > max_name_bytes) id = sha256_hex(id);
    id.insert(0, prefix);
  }
}

Admission::Admission(const Enrolment& enrolment, const Provenance& provenance, const Batch& batch)
    : enrolment_(enrolment),
      provenance_(provenance),
      source_(batch.source),
      is_enrolled_feed_(matches_any(enrolment.feeds, batch.source)),
      admits_any_vehicle_(admits_any_vehicle(enrolment, batch)) {}

std::optional<Error> Admission::check(const Reading& reading) {
  if (!admits_any_vehicle_ && reading.vehicle_id != admitted_vehicle_) {
    if (!matches_any(enrolment_.vehicles, reading.vehicle_id)) {
      return not_enrolled("vehicle", reading.vehicle_id);
    }
    admitted_vehicle_ = reading.vehicle_id;
  }
  if (reading.gateway_timed && reading.stamp.accepted_at == Time{}) return no_clock();
  return check_time(reading.measured_at, reading.stamp);
}

// Nothing is taken in after it has arrived, whatever a gateway's clock says.
std::optional<Error> Admission::check_time(Time measured_at, const Stamp& stamp) const {
  const bool is_credible =
      stamp.accepted_at != Time{} && stamp.accepted_at <= provenance_.received_at;
  return check_measured_at(measured_at, is_credible ? stamp.accepted_at : provenance_.received_at);
}

Error Admission::not_enrolled(std::string_view what, std::string_view name) const {
  return {fmt::format("the gateway {} is not enrolled for the {} {}", provenance_.gateway, what,
                      quoted(name, max_name_bytes))};
}

Error Admission::no_clock() {
  return {"its time is unknown: the gateway never learned the time during that boot"};
}

}  // namespace waybill::cloud
