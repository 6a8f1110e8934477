#pragma once

#include <cmath>

#include "shared/model/json_writer.hpp"

namespace waybill::cloud {

/// A JSON object of names and values in turn: `details("from_kph", 78, "to_kph", 40)`. A value
/// that is unknown is left out.
template <class... NamesAndValues>
std::string details(const NamesAndValues&... members) {
  std::string text;
  JsonWriter json(text);
  const auto write = [&](const auto& next, const char* name, const auto& value,
                         const auto&... rest) -> void {
    json.field(name, value);
    if constexpr (sizeof...(rest) > 0) next(next, rest...);
  };
  json.begin_object();
  write(write, members...);
  json.end_object();
  return text;
}

/// In seconds; unknown while the event lasts.
inline std::optional<double> duration_s(Time started_at, std::optional<Time> ended_at) {
  if (!ended_at) return std::nullopt;
  return std::chrono::duration<double>(*ended_at - started_at).count();
}

}  // namespace waybill::cloud
