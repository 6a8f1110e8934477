#include "cloud/load/shipped_values.hpp"

#include "shared/wire/parcel.hpp"

namespace waybill::cloud {
namespace {

std::size_t add_parcel(const wire::Parcel& parcel, const Enrolment& enrolment,
                       const Provenance& provenance, LiveView& view) {
  auto batch = wire::unpack(parcel, wire::RawCopies::skip);
  if (!batch) return 1;
  qualify_feed_vehicles(*batch, enrolment);
  Admission admission(enrolment, provenance, *batch);
  std::size_t refused = 0;
  for (const Reading& reading : batch->records.readings) {
    if (admission.check(reading)) {
      ++refused;
    } else {
      view[reading.vehicle_id].add(batch->source, reading, provenance.received_at);
    }
  }
  return refused;
}

}  // namespace

std::size_t add_shipped_values(pg::Connection& db, std::span<const Consignment> consignments,
                               LiveView& view) {
  if (consignments.empty()) return 0;
  std::set<std::string> gateways;
  for (const Consignment& one : consignments) gateways.insert(one.provenance.gateway);
  const EnrolmentHistory enrolments = read_enrolment_history(db, gateways);

  std::size_t refused = 0;
  for (const auto& [provenance, shipment, bytes] : consignments) {
    const Enrolment& enrolment = enrolments.at(provenance);
    if (check_gateway(enrolment, provenance)) {
      ++refused;
      continue;
    }
    for (const wire::Parcel& parcel : shipment.parcels) {
      refused += add_parcel(parcel, enrolment, provenance, view);
    }
  }
  return refused;
}

}  // namespace waybill::cloud
