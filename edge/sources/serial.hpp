#pragma once

#include "edge/sources/source.hpp"

namespace waybill::edge {

/// The transport `serial`: lines from a serial port, which is never written to.
SourceStarter configure_serial(const Config& table, const SourceSettings& source);

}  // namespace waybill::edge
