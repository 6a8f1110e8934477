#include "cloud/archive/payloads.hpp"

namespace waybill::cloud {

std::vector<RawCopy> PayloadSieve::take(const Provenance& provenance, const wire::Parcel& parcel,
                                        Batch& batch) {
  Run& run = runs_[{provenance.gateway, parcel.run}];
  if (parcel.count > 0 && run.numbers.deliver({parcel.first, parcel.first + parcel.count - 1},
                                              provenance.received_at) == 0) {
    return {};
  }
  if (std::exchange(run.received_at, provenance.received_at) != provenance.received_at) {
    run.before = std::exchange(run.latest, {});
  }

  std::vector<RawCopy> payloads = std::move(batch.raw_copies);
  if (payloads.empty()) {
    for (Reject& reject : batch.records.rejects) {
      payloads.push_back({std::move(reject.payload), reject.vehicle_id, reject.stamp.accepted_at});
    }
  }
  std::erase_if(payloads, [&](const RawCopy& copy) {
    // With no time, a payload that came twice could not be told from one that was sent twice.
    if (copy.accepted_at == Time{}) return false;
    const std::size_t hash = std::hash<std::string>{}(copy.payload) +
                             static_cast<std::size_t>(unix_ms(copy.accepted_at));
    run.latest.insert(hash);
    return !run.before.extract(hash).empty();
  });
  return payloads;
}

}  // namespace waybill::cloud
