#include "shared/formats/gtfs/zip_file.hpp"

#include <fmt/core.h>
#include <zip.h>

#include <deque>
#include <stdexcept>
#include <tuple>

namespace waybill::formats::gtfs {
namespace {

constexpr zip_flags_t any_spelling = ZIP_FL_NOCASE | ZIP_FL_NODIR;

zip_t* open_archive(const std::filesystem::path& file, int flags) {
  if (std::filesystem::is_directory(file)) throw std::runtime_error("it is a folder, not a zip");
  int code = 0;
  if (zip_t* archive = zip_open(file.c_str(), flags, &code)) return archive;
  zip_error_t error;
  zip_error_init_with_code(&error, code);
  const std::string reason = zip_error_strerror(&error);
  zip_error_fini(&error);
  throw std::runtime_error(reason);
}

/// A member that is being written.
struct Spout {
  ZipMember member;
  std::string piece;
  std::size_t offset = 0;
};

zip_int64_t pour(void* state, void* data, zip_uint64_t size, zip_source_cmd_t command) {
  Spout& spout = *static_cast<Spout*>(state);
  switch (command) {
    case ZIP_SOURCE_SUPPORTS:
      return ZIP_SOURCE_SUPPORTS_READABLE;
    case ZIP_SOURCE_STAT:
      zip_stat_init(static_cast<zip_stat_t*>(data));
      return sizeof(zip_stat_t);
    case ZIP_SOURCE_READ: {
      if (spout.offset == spout.piece.size()) {
        spout.piece = spout.member.next_piece();
        spout.offset = 0;
      }
      const std::size_t copied = spout.piece.copy(static_cast<char*>(data), size, spout.offset);
      spout.offset += copied;
      return static_cast<zip_int64_t>(copied);
    }
    default:
      return 0;
  }
}

}  // namespace

ZipFile::ZipFile(const std::filesystem::path& file)
    : archive_(open_archive(file, ZIP_RDONLY), zip_discard) {}

bool ZipFile::has(const char* member) const {
  return zip_name_locate(archive_.get(), member, any_spelling) >= 0;
}

void ZipFile::read(const char* member, const std::function<void(std::string_view)>& take) const {
  const std::unique_ptr<zip_file_t, int (*)(zip_file_t*)> file(
      zip_fopen(archive_.get(), member, any_spelling), zip_fclose);
  if (!file) throw std::runtime_error(fmt::format("{}: {}", member, zip_strerror(archive_.get())));
  std::string piece(std::size_t{256} << 10, '\0');
  while (const zip_int64_t size = zip_fread(file.get(), piece.data(), piece.size())) {
    if (size < 0) {
      throw std::runtime_error(fmt::format("{}: {}", member, zip_file_strerror(file.get())));
    }
    take({piece.data(), static_cast<std::size_t>(size)});
  }
}

void write_zip(const std::filesystem::path& file, std::vector<ZipMember> members) {
  constexpr std::time_t year_2000 = 946'728'000;
  std::deque<Spout> spouts;
  std::unique_ptr<zip_t, void (*)(zip_t*)> archive(open_archive(file, ZIP_CREATE | ZIP_TRUNCATE),
                                                   zip_discard);
  for (ZipMember& member : members) {
    Spout& spout = spouts.emplace_back(Spout{std::move(member)});
    zip_source_t* source = zip_source_function(archive.get(), pour, &spout);
    const zip_int64_t index = zip_file_add(archive.get(), spout.member.name.c_str(), source, 0);
    if (index < 0) {
      zip_source_free(source);
      throw std::runtime_error(zip_strerror(archive.get()));
    }
    zip_set_file_compression(archive.get(), index, ZIP_CM_DEFLATE, 1);
    zip_file_set_mtime(archive.get(), index, year_2000, 0);
  }
  if (zip_close(archive.get()) != 0) throw std::runtime_error(zip_strerror(archive.get()));
  std::ignore = archive.release();  // Closing has freed it.
}

}  // namespace waybill::formats::gtfs
