#pragma once

#include "edge/sources/source.hpp"

namespace waybill::edge {

/// The transport `mqtt`: a subscription on a broker of the vehicle's or the depot's own.
SourceStarter configure_mqtt(const Config& table, const SourceSettings& source);

}  // namespace waybill::edge
