#include "cloud/unpack/consignment.hpp"

#include "cloud/ledger/ledger_store.hpp"

namespace waybill::cloud {

Result<Consignment> open_consignment(const kafka::Message& message) {
  auto provenance = read_provenance(message.headers);
  if (!provenance) return provenance.error();
  auto shipment = wire::decode_shipment(message.value);
  if (!shipment) return shipment.error();
  return Consignment{std::move(*provenance), std::move(*shipment), message.value.size()};
}

void unpack_all(std::span<const Consignment> consignments, const EnrolmentHistory& enrolments,
                pg::Connection& db, kafka::Producer& producer, Tally& tally) {
  std::set<RunKey> runs;
  for (const auto& [provenance, shipment, bytes] : consignments) {
    for (const auto& state : shipment.manifest) runs.insert({provenance.gateway, state.run});
    for (const auto& parcel : shipment.parcels) runs.insert({provenance.gateway, parcel.run});
  }
  Ledger ledger = lock_runs(db, runs);
  const Publish publish = [&](const kafka::Outgoing& record) { producer.send(record); };
  Dispatch dispatch(publish);
  for (const auto& [provenance, shipment, bytes] : consignments) {
    unpack_shipment(shipment, {provenance, enrolments.at(provenance), publish, tally}, dispatch,
                    ledger);
  }
  dispatch.flush();
  producer.flush();
  save_runs(db, ledger);
}

}  // namespace waybill::cloud
