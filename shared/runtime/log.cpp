#include "shared/runtime/log.hpp"

#include <spdlog/sinks/stdout_color_sinks.h>
#include <spdlog/spdlog.h>

#include <array>
#include <cstdlib>

#include "shared/model/text.hpp"

namespace waybill::log {
namespace {

spdlog::logger& logger() {
  // Never destroyed, because libraries' threads may still log while the process exits.
  static spdlog::logger* const instance = [] {
    auto* made = new spdlog::logger("", std::make_shared<spdlog::sinks::stderr_color_sink_mt>());
    made->set_pattern("%Y-%m-%dT%H:%M:%S.%eZ %^%-7l%$ %v", spdlog::pattern_time_type::utc);
    const char* variable = std::getenv("WAYBILL_LOG");
    const std::string_view name = trim(variable != nullptr ? variable : "");
    // An unknown name is no reason to stop a program that runs unattended.
    if (const auto level = spdlog::level::from_str(lower_case(name)); level != spdlog::level::off) {
      made->set_level(level);
    } else if (!name.empty()) {
      made->warn("WAYBILL_LOG is {}, not debug, info, warn or error: logging at info",
                 quoted(name));
    }
    return made;
  }();
  return *instance;
}

}  // namespace

void write(Level level, fmt::string_view format, fmt::format_args arguments) {
  constexpr std::array levels{spdlog::level::debug, spdlog::level::info, spdlog::level::warn,
                              spdlog::level::err};
  const auto theirs = levels.at(static_cast<std::size_t>(level));
  if (logger().should_log(theirs)) {
    logger().log(theirs, spdlog::string_view_t(fmt::vformat(format, arguments)));
  }
}

}  // namespace waybill::log
