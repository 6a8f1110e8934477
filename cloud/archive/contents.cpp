#include "cloud/archive/contents.hpp"

namespace waybill::cloud {

std::size_t for_each_batch(const kafka::Message& message, const Scope& scope,
                           wire::RawCopies raw_copies, const BatchVisitor& visit) {
  const auto provenance = read_provenance(message.headers);
  if (!provenance) return 1;
  if (!scope.covers(*provenance)) return 0;
  const auto shipment = wire::decode_shipment(message.value);
  if (!shipment) return 1;
  std::size_t unopened = 0;
  for (const wire::Parcel& parcel : shipment->parcels) {
    auto batch = wire::unpack(parcel, raw_copies);
    if (!batch) {
      ++unopened;
    } else if (scope.covers_source(batch->source)) {
      visit(*provenance, parcel, *batch);
    }
  }
  return unopened;
}

}  // namespace waybill::cloud
