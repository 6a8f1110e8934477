#pragma once

#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <string_view>

#include "cloud/settings/settings.hpp"

namespace waybill::cloud {

/// What `waybill run` can run, each on a thread of its own.
struct StageEntry {
  std::string_view name;
  /// Returns soon after `stop` is requested, and rides out servers that are away. An exception ends
  /// the whole process. It is not ready until it calls `report_health`, as `run_stage` does.
  void (*run)(const Settings& settings, std::stop_token stop);
};

/// The table in stages.cpp.
std::span<const StageEntry> stage_table();

/// Tells `/healthz` and the log what keeps a stage from working, or with nothing, that it works
/// again. Safe on any thread.
void report_health(std::string_view stage, std::optional<std::string> problem);
inline constexpr const char* starting = "starting";  ///< A problem that is not logged.
/// Each stage's problem, on a line of its own. Empty when all is well.
std::string health_problems();

/// Sleeps, and returns false if `stop` cut that short.
bool pause(Duration wait, std::stop_token stop);

}  // namespace waybill::cloud
