#pragma once

#include <unordered_set>

#include "cloud/ledger/ledger.hpp"
#include "cloud/storage/topics.hpp"
#include "shared/model/records.hpp"

namespace waybill::cloud {

/// Gives each original payload once, however often its gateway sent it. Raw copies have no numbers,
/// and a resent parcel may have been merged with later ones; but a gateway resends only what was
/// in its last shipment, so that is all that must be remembered of each run.
class PayloadSieve {
 public:
  /// The raw copies that are new, or for a batch with none, the payloads of its new rejects. Call
  /// it in order of arrival.
  std::vector<RawCopy> take(const Provenance& provenance, const wire::Parcel& parcel, Batch& batch);

 private:
  using Hashes = std::unordered_multiset<std::size_t>;
  struct Run {
    RunLedger numbers;
    Time received_at{};
    Hashes before;  ///< Of the payloads of the shipment before the one of `received_at`.
    Hashes latest;
  };

  std::map<RunKey, Run> runs_;
};

}  // namespace waybill::cloud
