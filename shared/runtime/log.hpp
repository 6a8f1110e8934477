#pragma once

#include <fmt/core.h>

/// The log, on standard error, from any thread. `WAYBILL_LOG` sets the lowest level shown: `debug`,
/// `info` (the default), `warn` or `error`. Put users' text through `quoted` first.
namespace waybill::log {

enum class Level { debug, info, warn, error };

void write(Level level, fmt::string_view format, fmt::format_args arguments);

template <class... Args>
void debug(fmt::format_string<Args...> format, Args&&... args) {
  write(Level::debug, format, fmt::make_format_args(args...));
}
template <class... Args>
void info(fmt::format_string<Args...> format, Args&&... args) {
  write(Level::info, format, fmt::make_format_args(args...));
}
template <class... Args>
void warn(fmt::format_string<Args...> format, Args&&... args) {
  write(Level::warn, format, fmt::make_format_args(args...));
}
template <class... Args>
void error(fmt::format_string<Args...> format, Args&&... args) {
  write(Level::error, format, fmt::make_format_args(args...));
}

}  // namespace waybill::log
