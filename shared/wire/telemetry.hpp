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
  std::vector<Reading> readings;                 ///< Never empty.
  std::vector<std::uint16_t> received_after_ms;  ///< One for each reading, or none.

  /// How long after the time in the record's header a reading reached the bridge.
  Duration received_after(std::size_t index) const {
    return Duration(received_after_ms.empty() ? 0 : received_after_ms[index]);
  }
};

inline constexpr Duration most_received_after = std::chrono::seconds(1);

/// Readings that reached the bridge together.
struct Stretch {
  std::span<const Reading> readings;
  Duration received_after{0};  ///< From zero to `most_received_after`.
};

/// Precondition: there is at least one reading, and all are of one vehicle.
std::string encode_telemetry(std::string_view source, std::span<const Stretch> stretches);

/// Takes any bytes, and checks every rule that `Reading` states.
Result<Telemetry> decode_telemetry(std::string_view bytes);

}  // namespace waybill::wire
