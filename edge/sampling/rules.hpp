#pragma once

#include <array>
#include <map>
#include <optional>
#include <string>

#include "shared/model/signals.hpp"
#include "shared/runtime/config.hpp"

namespace waybill::edge {

/// When one signal is sent. Periods are counted from 1970, so that they do not depend on when the
/// agent or a log began.
struct SamplingRule {
  Duration interval{1'000};  ///< At most one value in each.
  /// A value is sent only if it is further than this from the last one sent: in the signal's unit,
  /// or in metres for the position.
  std::optional<double> deadband;
  Duration heartbeat{60'000};  ///< One value in each is sent whatever the deadband.
};

/// The table `[sampling]`.
struct SamplingRules {
  SamplingRule other;  ///< For the extra signals that `extra` does not name.
  /// The latitude's rule is the position's.
  std::array<SamplingRule, catalogue.size()> signals;
  std::map<std::string, SamplingRule, std::less<>> extra;
  Duration snapshot{60'000};  ///< Once in each, every known signal is sent.
  double brake_ms2 = 3.5;     ///< Slowing down this fast is sent in detail.
  Duration step{1'000};       ///< The spacing of readings: every interval is a multiple of it.
};

/// `table` may be absent. Throws ConfigError.
SamplingRules read_sampling_rules(const Config& table);

}  // namespace waybill::edge
