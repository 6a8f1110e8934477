#pragma once

#include <optional>
#include <stop_token>

#include "cloud/settings/settings.hpp"

namespace waybill::cloud {

/// The stage `window`: stores the records of `waybill.transit`, and keeps their windows.
void run_window(const Settings& settings, std::stop_token stop);

/// Which windows to rebuild. An empty member leaves out none.
struct WindowRange {
  std::string source;
  std::optional<Time> from;
  std::optional<Time> to;
};

/// Works out the windows that overlap the range again, from their stored inputs and under the
/// present settings, each in a transaction of its own. It may run beside the stage. Returns how
/// many.
std::size_t rebuild_windows(const Settings& settings, const WindowRange& range);

}  // namespace waybill::cloud
