#pragma once

#include <map>
#include <optional>

#include "shared/runtime/config.hpp"

namespace waybill::cloud {

struct Bucket {
  std::string endpoint;  ///< A scheme and a host, with no slash after them.
  std::string name;
  std::string prefix;  ///< Empty, or ending in a slash. Like `name`, it needs no escaping in a URL.
  std::string region;
  std::filesystem::path ca;
};

/// `[archive]`, and the other keys about keeping and replaying. The keys to a bucket are read only
/// by a program that opens it.
struct ArchiveSettings {
  std::filesystem::path folder;  ///< Empty if there is a bucket, or no archive at all.
  std::optional<Bucket> bucket;
  /// The longest that a shipment waits for its object to be written.
  Duration interval = std::chrono::seconds(20);
  std::optional<Duration> retention;
  std::optional<Duration> postgres_retention;
  /// `[mappings]`: each source's current mapping, for its dead letters.
  std::map<std::string, std::filesystem::path> mappings;
};

ArchiveSettings read_archive_settings(const Config& file);

}  // namespace waybill::cloud
