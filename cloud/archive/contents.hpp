#pragma once

#include <functional>

#include "cloud/archive/scope.hpp"
#include "shared/wire/parcel.hpp"

namespace waybill::cloud {

using BatchVisitor = std::function<void(const Provenance&, const wire::Parcel&, Batch&)>;

/// Visits each batch in scope of an archived shipment or correction. Returns how many parcels it
/// could not open, or 1 for a record that is no shipment: all these are dead letters.
std::size_t for_each_batch(const kafka::Message& message, const Scope& scope,
                           wire::RawCopies raw_copies, const BatchVisitor& visit);

}  // namespace waybill::cloud
