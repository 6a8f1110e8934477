#pragma once

#include <memory>
#include <string>
#include <vector>

#include "cloud/archive/archive_settings.hpp"

namespace waybill::cloud {

/// A folder or a bucket, for one thread at a time. Names have slashes, and need no escaping in a
/// path or a URL. Every failure throws std::runtime_error.
class ObjectStore {
 public:
  virtual ~ObjectStore() = default;

  /// Returns once the whole object would survive a power cut. No reader sees a part of it.
  virtual void put(const std::string& name, std::string_view bytes) = 0;
  virtual std::string get(const std::string& name) = 0;
  virtual void remove(const std::string& name) = 0;
  /// In order, the names in `folder` and below that come after `after` and before `before`.
  virtual std::vector<std::string> list(const std::string& folder, const std::string& after,
                                        const std::string& before) = 0;
};

/// `list` throws if the folder is not there, as a volume that is not mounted is no empty archive.
std::unique_ptr<ObjectStore> open_folder(const std::filesystem::path& folder);
std::unique_ptr<ObjectStore> open_bucket(Bucket bucket, std::string access_key,
                                         std::string secret_key);

/// The store that `[archive]` names. Throws ConfigError if it names none.
std::unique_ptr<ObjectStore> open_archive(const Config& file);

}  // namespace waybill::cloud
