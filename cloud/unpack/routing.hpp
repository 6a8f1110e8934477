#pragma once

#include "cloud/ledger/ledger.hpp"
#include "cloud/unpack/admission.hpp"
#include "cloud/unpack/dispatch.hpp"

// What unpack decides, apart from any server: the stage and a replay both call this.
namespace waybill::cloud {

/// Counts of records.
struct Tally {
  std::uint64_t published = 0;
  std::uint64_t rejects = 0;     ///< Input that the gateway could not parse.
  std::uint64_t refused = 0;     ///< Dead letters that were made here.
  std::uint64_t duplicates = 0;  ///< Of all those, the ones that the ledger had already.
};

/// Who sent something, what they may send, and where their dead letters go.
struct Passage {
  const Provenance& provenance;
  const Enrolment& enrolment;
  const Publish& publish;
  Tally& tally;
};

/// Takes out the rejects and the records that are refused, and publishes them as dead letters.
/// Precondition: `check_gateway` passed.
void screen(Batch& batch, RunId run, const Passage& passage);

/// Screens and dispatches every parcel, and enters the manifest and the parcels in the ledger. A
/// parcel that cannot be opened, or whose sender is refused, is one dead letter and still counts as
/// delivered.
void unpack_shipment(const wire::Shipment& shipment, const Passage& passage, Dispatch& dispatch,
                     Ledger& ledger);

}  // namespace waybill::cloud
