#pragma once

#include <span>

#include "edge/sources/source.hpp"

namespace waybill::edge {

struct Transport {
  std::string_view key;  ///< The key of a `[[source]]` table that chooses it.
  /// Reads the transport's own keys from the table. It opens no device or socket, as `check` and a
  /// reload call it too. Throws ConfigError.
  SourceStarter (*configure)(const Config& table, const SourceSettings& source);
};

std::span<const Transport> transports();

}  // namespace waybill::edge
