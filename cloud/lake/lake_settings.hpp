#pragma once

#include <map>
#include <optional>

#include "shared/runtime/config.hpp"

namespace waybill::cloud {

/// How long a source may be silent. Nothing if it may be so for ever.
using SilenceLimit = std::optional<Duration>;

/// `[lake]`. A path that is not set is empty.
struct LakeSettings {
  std::filesystem::path folder;
  std::filesystem::path environment;
  std::uint64_t memory_bytes = std::uint64_t{2} << 30;

  Duration max_wait = std::chrono::hours(1);
  std::vector<std::string> modes;
  std::map<std::string, std::vector<std::string>> lines;  ///< By mode or by source.
  SilenceLimit feed_freshness = std::chrono::minutes(15);
  std::map<std::string, SilenceLimit> freshness;  ///< By source.
  std::map<std::string, std::string> owners;      ///< By mart.

  std::filesystem::path lineage_file;
  std::string lineage_namespace;
  std::string lineage_url;
  std::string lineage_token;
};

/// Only a build needs the token, so other programs may run without its file or variable.
enum class LineageToken { skip, read };

LakeSettings read_lake_settings(const Config& file, LineageToken token);

}  // namespace waybill::cloud
