#pragma once

#include "shared/model/time.hpp"

namespace waybill {
class Config;
}

namespace waybill::cloud {

/// What a late measurement does to its window. It is counted either way.
enum class LatePolicy { revise, drop };

/// `[windows]` in `waybill.toml`.
struct WindowSettings {
  /// How long after a window's end a measurement may first reach the bridge without being late.
  Duration tolerance = std::chrono::seconds(120);
  LatePolicy late = LatePolicy::revise;
  /// A feed whose own timestamp is older than this is stale.
  Duration stale_after = std::chrono::minutes(5);
};

/// Throws ConfigError.
WindowSettings read_window_settings(const Config& file);

}  // namespace waybill::cloud
