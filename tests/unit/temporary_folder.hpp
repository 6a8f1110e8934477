#pragma once

#include <filesystem>
#include <string>

#include "shared/runtime/system.hpp"

namespace waybill {

/// An empty folder that goes, with all that is in it, when this does.
class TemporaryFolder {
 public:
  TemporaryFolder() { std::filesystem::create_directory(path_); }
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder() { std::filesystem::remove_all(path_); }

  const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_ =
      std::filesystem::temp_directory_path() / ("waybill-test-" + std::to_string(random_id()));
};

}  // namespace waybill
