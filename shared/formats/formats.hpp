#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "shared/formats/parser.hpp"

namespace waybill::formats {

/// A format, and the files and settings that go with it. An empty member is not set.
struct FormatOptions {
  std::string format;
  std::filesystem::path mapping;
  std::vector<std::filesystem::path> dbc;
  std::filesystem::path gtfs;  ///< A static GTFS zip.
  std::string entity_pattern;  ///< Reads the line and operator from a GTFS-RT entity's id.
  /// The readings go to the agent's sampler, so a bus format may leave out what that cannot use.
  bool sampled = false;
};

enum class FormatKind {
  message,  ///< Payloads about vehicles. Raw copies ship by default.
  transit,  ///< Payloads of a transit feed. Raw copies ship by default.
  bus,      ///< A stream of frames or sentences, which the agent samples and fuses.
};

/// Throws ConfigError for an unknown format.
FormatKind kind_of(std::string_view format);

/// Reads the files that the options name. Throws ConfigError, naming the file and the remedy.
std::unique_ptr<Parser> make_parser(const FormatOptions& options);

std::vector<std::string_view> format_names();

}  // namespace waybill::formats
