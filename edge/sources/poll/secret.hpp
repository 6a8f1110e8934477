#pragma once

#include <filesystem>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "shared/model/result.hpp"
#include "shared/runtime/config.hpp"

namespace waybill::edge {

/// A credential for polls, from a table's `<name>_file`, `<name>_env` or `<name>_command`. A file
/// is read for each use, so that another program can renew it. Safe on any thread.
class Secret {
 public:
  /// Throws ConfigError, at `user` if the table has none of those keys. It runs no command.
  Secret(const Config& table, const std::string& name, const Config& user);

  /// May block while the command runs. An error never holds the secret.
  Result<std::string> get(const std::stop_token& stop);
  /// Has the command run again for the next use, unless it has run since it gave `value`.
  void refused(std::string_view value);

 private:
  Result<std::string> fetch(const std::stop_token& stop);

  std::string name_;
  std::filesystem::path file_;
  std::vector<std::string> command_;
  std::filesystem::path folder_;
  Duration lifetime_{};

  std::mutex mutex_;
  std::optional<Result<std::string>> value_;
  Duration fetched_at_{};  ///< By the boot clock.
};

}  // namespace waybill::edge
