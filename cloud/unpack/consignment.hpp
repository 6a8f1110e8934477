#pragma once

#include <span>

#include "cloud/storage/kafka.hpp"
#include "cloud/unpack/enrolment_history.hpp"
#include "cloud/unpack/routing.hpp"

namespace waybill::cloud {

/// A record of `waybill.raw`, with its envelope read.
struct Consignment {
  Provenance provenance;
  wire::Shipment shipment;
  std::size_t bytes = 0;
};

Result<Consignment> open_consignment(const kafka::Message& message);

/// Publishes their records, waits until Kafka has them, and then enters them in the ledger.
/// Precondition: `db` is in a transaction.
void unpack_all(std::span<const Consignment> consignments, const EnrolmentHistory& enrolments,
                pg::Connection& db, kafka::Producer& producer, Tally& tally);

}  // namespace waybill::cloud
