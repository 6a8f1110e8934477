#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "shared/model/reading.hpp"

namespace waybill::wire {

/// The value of a record on `waybill.telemetry`: readings of one vehicle from one source. Unlike a
/// parcel it is plain FlatBuffers, for users' own consumers. Stamps do not travel in it.
struct Telemetry {
  std::string source;
  std::vector<Reading> readings;  ///< Never empty.
};

/// Precondition: there is at least one reading, and all are of one vehicle.
std::string encode_telemetry(std::string_view source, std::span<const Reading> readings);

/// Takes any bytes, and checks every rule that `Reading` states.
Result<Telemetry> decode_telemetry(std::string_view bytes);

}  // namespace waybill::wire
