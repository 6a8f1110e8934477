#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "shared/model/result.hpp"
#include "shared/model/signals.hpp"
#include "shared/model/stamp.hpp"

namespace waybill {

inline constexpr std::size_t max_extras = 1'024;  ///< In one reading.
inline constexpr std::size_t max_extra_text_bytes = 4'096;

/// A signal outside the catalogue. Its name passes `is_name`, a number is finite, and text passes
/// `is_text`.
struct Extra {
  std::string name;
  std::variant<double, bool, std::string> value;

  bool operator==(const Extra&) const = default;
};

/// What one vehicle measured at one instant.
struct Reading {
  std::string vehicle_id;  ///< Passes `is_name`.
  Time measured_at{};
  Signals signals;
  std::vector<Extra> extra;  ///< No name twice.
  Stamp stamp;
  /// `measured_at` came from the gateway's clock, so it moves when that clock is corrected.
  bool gateway_timed = false;

  bool operator==(const Reading&) const = default;
};

/// Why a measurement time cannot be true: it is before 2000, or over five minutes after it was
/// taken in. Such a record is a dead letter, and moves no state.
std::optional<Error> check_measured_at(Time measured_at, Time accepted_at);

}  // namespace waybill
