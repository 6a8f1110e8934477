#include <condition_variable>
#include <map>
#include <mutex>

#include "cloud/stages/stages.hpp"
#include "shared/runtime/log.hpp"
#include "shared/runtime/metrics.hpp"

namespace waybill::cloud {
namespace {

std::mutex problems_mutex;
std::map<std::string, std::optional<std::string>> problems;

}  // namespace

void report_health(std::string_view stage, std::optional<std::string> problem) {
  const std::scoped_lock lock(problems_mutex);
  const auto [entry, is_first] = problems.try_emplace(std::string(stage));
  if (!is_first && entry->second == problem) return;

  metrics::Gauge("waybill_stage_healthy", "1 while the stage can work", {{"stage", entry->first}})
      .set(problem ? 0 : 1);
  if (!problem) {
    log::info("{}: working", stage);
  } else if (*problem != starting) {
    log::warn("{}: {}", stage, *problem);
  }
  entry->second = std::move(problem);
}

std::string health_problems() {
  const std::scoped_lock lock(problems_mutex);
  std::string lines;
  for (const auto& [stage, problem] : problems) {
    if (problem) lines += fmt::format("{}: {}\n", stage, *problem);
  }
  return lines;
}

bool pause(Duration wait, std::stop_token stop) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any().wait_for(lock, stop, wait, [] { return false; });
  return !stop.stop_requested();
}

}  // namespace waybill::cloud
