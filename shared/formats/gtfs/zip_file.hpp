#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

struct zip;

namespace waybill::formats::gtfs {

/// A zip archive, whose members are found by name in any letter case and any folder. Everything
/// throws std::runtime_error, which does not name the archive.
class ZipFile {
 public:
  explicit ZipFile(const std::filesystem::path& file);

  bool has(const char* member) const;
  /// Passes a member to `take` piece by piece, and checks its CRC at the end.
  void read(const char* member, const std::function<void(std::string_view)>& take) const;

 private:
  std::unique_ptr<zip, void (*)(zip*)> archive_;
};

struct ZipMember {
  std::string name;
  std::function<std::string()> next_piece;  ///< Empty at the end.
};

/// Writes an archive as a stream, quickly rather than tightly. The same members give the same
/// bytes.
void write_zip(const std::filesystem::path& file, std::vector<ZipMember> members);

}  // namespace waybill::formats::gtfs
