#pragma once

#include <set>

#include "cloud/replay/letters.hpp"
#include "cloud/settings/settings.hpp"

namespace waybill::cloud {

struct LetterReplay {
  LetterFilter filter;
  std::filesystem::path mapping;  ///< For the rejects, in place of their source's current one.
  bool replace = false;
  bool dry_run = false;
  /// Hears of each letter that still fails.
  std::function<void(std::int64_t id, const std::string& reason)> on_failure;
};

struct LetterOutcome {
  std::size_t passed = 0;
  std::size_t failed = 0;
  std::size_t records = 0;  ///< That came of those that passed.
  std::string first_reason;
};

/// Tries dead letters again, with the mappings, the enrolments and the code of today. It returns
/// once the records of those that pass are in Postgres, and the letters are marked. The rest stay
/// as they were. Throws ConfigError for a mapping that is unsound, or meets several sources.
LetterOutcome replay_letters(const Settings& settings, pg::Connection& db,
                             const LetterReplay& request);

/// Throws ConfigError if a mapping that was given would be applied to several sources.
void require_one_source(const std::set<std::string>& sources);

}  // namespace waybill::cloud
