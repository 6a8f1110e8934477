#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "shared/runtime/files.hpp"

namespace waybill::cloud {

/// Makes the folder if need be, and waits until no other process holds it.
Descriptor hold_folder(const std::filesystem::path& folder);

/// The lake's own Python environment. Lakes and releases may share one `cache`.
class LakePython {
 public:
  /// Installs the pinned packages, unless they are there. Throws if it cannot.
  explicit LakePython(const std::filesystem::path& cache);

  /// Runs the package `waybill_lake` on a job, given as JSON. Returns what `waitpid` gave.
  int run(const std::string& job) const;

 private:
  std::vector<std::string> command(std::vector<std::string> arguments) const;

  std::filesystem::path folder_;
};

}  // namespace waybill::cloud
