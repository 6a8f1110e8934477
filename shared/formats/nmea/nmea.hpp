#pragma once

#include <memory>

#include "shared/formats/formats.hpp"

namespace waybill::formats {

/// The format `nmea`. The sentences that share a time of day make one reading, if they have a fix.
std::unique_ptr<Parser> make_nmea_parser(const FormatOptions& options);

/// The format `gpsd`: gpsd's JSON reports. The TPV reports that share a time make one reading.
std::unique_ptr<Parser> make_gpsd_parser(const FormatOptions& options);

}  // namespace waybill::formats
