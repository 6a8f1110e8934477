#pragma once

#include <chrono>
#include <optional>
#include <string_view>

#include "shared/model/result.hpp"
#include "shared/model/time.hpp"

namespace waybill::formats::nmea {

/// What one NMEA 0183 sentence says, in the catalogue's units.
struct Sentence {
  enum class Type { other, rmc, gga, gns, gll, vtg, zda };

  Type type = Type::other;
  std::optional<Duration> time_of_day;
  /// Without a fix, the members below are empty, except for the date of a ZDA.
  bool has_fix = false;
  std::optional<std::chrono::sys_days> date;
  std::optional<double> latitude;
  std::optional<double> longitude;
  std::optional<double> speed_kph;
  std::optional<double> heading_deg;
  std::optional<double> altitude_m;  ///< Above the ellipsoid.
};

/// Reads a sentence of any talker, from its `$` on. What follows the checksum is ignored.
Result<Sentence> read_sentence(std::string_view text);

}  // namespace waybill::formats::nmea
