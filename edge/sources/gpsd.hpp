#pragma once

#include "edge/sources/source.hpp"

namespace waybill::edge {

/// The transport `gpsd`: the daemon's own reports, or with the format `nmea` its sentences.
SourceStarter configure_gpsd(const Config& table, const SourceSettings& source);

}  // namespace waybill::edge
