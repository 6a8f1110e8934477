#pragma once

#include <span>

#include "cloud/load/live_view.hpp"
#include "cloud/unpack/consignment.hpp"

namespace waybill::cloud {

/// Adds the readings of shipments that have not been through `unpack`, by the same rules. Returns
/// how many things it refused, which become dead letters when `unpack` meets them.
std::size_t add_shipped_values(pg::Connection& db, std::span<const Consignment> consignments,
                               LiveView& view);

}  // namespace waybill::cloud
