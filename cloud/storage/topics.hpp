#pragma once

#include <array>

#include "cloud/storage/kafka_message.hpp"
#include "shared/model/result.hpp"

namespace waybill::cloud {

namespace topics {
inline constexpr const char* raw = "waybill.raw";              ///< Shipments, by gateway.
inline constexpr const char* live = "waybill.live";            ///< Latest values, by gateway.
inline constexpr const char* telemetry = "waybill.telemetry";  ///< Readings, by vehicle.
inline constexpr const char* transit = "waybill.transit";      ///< Transit records, by source.
inline constexpr const char* dlq = "waybill.dlq";              ///< Dead letters, by gateway.
/// What replays have mended, on its way to the archive. By gateway.
inline constexpr const char* corrections = "waybill.corrections";
inline constexpr std::array all{raw, live, telemetry, transit, dlq, corrections};
}  // namespace topics

enum class Pass {
  first,
  replay,   ///< Raises no alert.
  replace,  ///< A replay whose values overwrite those that are stored.
};

/// Where a record came from. It travels in the headers of every topic: `gateway`, `received_at`
/// (Unix milliseconds, in decimal) and, for a replay only, `pass`.
struct Provenance {
  std::string gateway;
  Time received_at{};  ///< When the bridge got it.
  Pass pass = Pass::first;

  bool operator==(const Provenance&) const = default;
};

kafka::Headers to_headers(const Provenance& provenance);
Result<Provenance> read_provenance(const kafka::Headers& headers);

}  // namespace waybill::cloud
