#include "cloud/archive/object_store.hpp"

#include <algorithm>
#include <system_error>

#include "shared/runtime/files.hpp"

namespace waybill::cloud {
namespace {

namespace fs = std::filesystem;

void make_durable_folder(const fs::path& folder) {
  if (fs::is_directory(folder)) return;
  make_durable_folder(folder.parent_path());
  fs::create_directory(folder);
  make_durable(folder.parent_path());
}

class FolderStore final : public ObjectStore {
 public:
  explicit FolderStore(const fs::path& root) : root_(fs::absolute(root)) {}

  void put(const std::string& name, std::string_view bytes) override {
    make_durable_folder((root_ / name).parent_path());
    write_file(root_ / name, bytes);
  }

  std::string get(const std::string& name) override { return read_file(root_ / name); }

  void remove(const std::string& name) override {
    fs::path path = name;
    fs::remove(root_ / path);
    std::error_code not_empty;
    while (path = path.parent_path(), path.has_parent_path() && !not_empty) {
      fs::remove(root_ / path, not_empty);
    }
  }

  std::vector<std::string> list(const std::string& folder, const std::string& after,
                                const std::string& before) override {
    if (!fs::is_directory(root_)) {
      throw std::runtime_error("the archive's folder " + root_.string() + " is not there");
    }
    std::vector<std::string> names;
    if (fs::exists(root_ / folder)) collect(folder + "/", after, before, names);
    std::ranges::sort(names);
    return names;
  }

 private:
  void collect(const std::string& prefix, const std::string& after, const std::string& before,
               std::vector<std::string>& names) const {
    for (const fs::directory_entry& entry : fs::directory_iterator(root_ / prefix)) {
      std::string name = prefix + entry.path().filename().string();
      if (name >= before) continue;
      if (!entry.is_directory()) {
        if (name > after) names.push_back(std::move(name));
      } else if (name > after || after.starts_with(name)) {
        collect(name + "/", after, before, names);
      }
    }
  }

  fs::path root_;
};

}  // namespace

std::unique_ptr<ObjectStore> open_folder(const fs::path& folder) {
  return std::make_unique<FolderStore>(folder);
}

std::unique_ptr<ObjectStore> open_archive(const Config& file) {
  const Config table = file["archive"];
  const ArchiveSettings settings = read_archive_settings(file);
  if (settings.bucket) {
    return open_bucket(*settings.bucket, table.secret("access_key").value_or(""),
                       table.secret("secret_key").value_or(""));
  }
  if (settings.folder.empty()) {
    table["location"].fail("is not set; give a folder, or \"s3://bucket/prefix\"");
  }
  return open_folder(settings.folder);
}

}  // namespace waybill::cloud
