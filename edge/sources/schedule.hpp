#pragma once

#include <filesystem>

#include "edge/sources/source.hpp"

namespace waybill::edge {

/// Reads a source's `gtfs` keys. If it has a static GTFS, the starter that comes back keeps the
/// source's parser supplied with it, and holds `transport` back until the first one has loaded.
/// Downloads are kept in `folder`. Throws ConfigError.
SourceStarter with_schedule(const Config& table, const SourceSettings& source,
                            const std::filesystem::path& folder, SourceStarter transport);

}  // namespace waybill::edge
