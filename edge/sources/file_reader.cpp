#include "edge/sources/file_reader.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <sstream>
#include <system_error>

#include "shared/formats/line_parser.hpp"
#include "shared/runtime/system.hpp"

namespace waybill::edge {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t piece_bytes = std::size_t{256} << 10;
constexpr std::size_t fingerprint_bytes = 1'024;

struct Bookmark {
  std::uint64_t offset = 0;
  std::uint64_t lines = 0;
  std::uint64_t inode = 0;
  std::string modified;
  std::string fingerprint;
};

std::optional<Bookmark> parse_bookmark(std::string_view text) {
  Bookmark mark;
  std::string version;
  std::istringstream in{std::string(text)};
  in >> version >> mark.offset >> mark.lines >> mark.inode >> mark.modified >> mark.fingerprint;
  return in && version == "file1" ? std::optional(mark) : std::nullopt;
}

struct stat status_of(const Descriptor& file) {
  struct stat status{};
  if (::fstat(file.get(), &status) != 0) throw std::system_error(errno, std::generic_category());
  return status;
}

std::string modified_at(const struct stat& status) {
  return fmt::format("{}.{}", status.st_mtim.tv_sec, status.st_mtim.tv_nsec);
}

std::size_t doubled(std::size_t size) {
  if (size >= formats::max_payload_bytes) {
    throw std::runtime_error("a record is over the limit of 64 MiB");
  }
  return size * 2;
}

}  // namespace

FileReader::FileReader(const fs::path& path, formats::Parser& parser, std::string_view bookmark)
    : file_(open_file(path, O_RDONLY | O_NONBLOCK)), parser_(parser) {
  const struct stat status = status_of(file_);
  if (!S_ISREG(status.st_mode)) throw std::runtime_error(path.string() + " is not a regular file");
  if (const auto mark = parse_bookmark(bookmark)) {
    // A file that was written to and has not grown was edited, perhaps far from either end.
    const bool edited = static_cast<std::uint64_t>(status.st_size) == mark->offset
                            ? modified_at(status) != mark->modified
                            : parser.needs_whole_file();
    resumed_ = !edited && fingerprint(mark->offset) == mark->fingerprint;
    if (resumed_) {
      offset_ = mark->offset;
      lines_ = mark->lines;
    }
  }
  fingerprint_ = fingerprint(offset_);
}

std::optional<fs::path> FileReader::find_rotated(const fs::path& path, std::string_view bookmark) {
  const auto mark = parse_bookmark(bookmark);
  if (!mark || mark->offset == 0) return std::nullopt;
  std::error_code ignored;
  for (const auto& entry : fs::directory_iterator(fs::absolute(path).parent_path(), ignored)) {
    struct stat status{};
    if (entry.path().filename() != path.filename() && ::lstat(entry.path().c_str(), &status) == 0 &&
        status.st_ino == mark->inode && !fs::equivalent(entry.path(), path, ignored)) {
      return entry.path();
    }
  }
  return std::nullopt;
}

/// Appends to `into`, and returns how much there was.
std::size_t FileReader::read_at(std::uint64_t offset, std::size_t size, std::string& into) const {
  const auto file_size = static_cast<std::uint64_t>(status_of(file_).st_size);
  size = static_cast<std::size_t>(
      std::min<std::uint64_t>(size, file_size - std::min(offset, file_size)));
  const std::size_t start = into.size();
  into.resize(start + size);
  const ssize_t got = TEMP_FAILURE_RETRY(
      ::pread(file_.get(), into.data() + start, size, static_cast<off_t>(offset)));
  if (got < 0) throw std::system_error(errno, std::generic_category(), "cannot read the file");
  into.resize(start + static_cast<std::size_t>(got));
  return static_cast<std::size_t>(got);
}

/// A hash of the first and the last bytes before `offset`.
std::string FileReader::fingerprint(std::uint64_t offset) const {
  const auto size = static_cast<std::size_t>(std::min<std::uint64_t>(offset, fingerprint_bytes));
  std::string bytes;
  read_at(0, size, bytes);
  read_at(offset - size, size, bytes);
  return sha256_hex(bytes).substr(0, 16);
}

bool FileReader::find_preamble(End end) {
  for (std::size_t size = piece_bytes; !preamble_; size = doubled(size)) {
    std::string head;
    const bool is_all = read_at(0, size, head) < size;
    if (const std::optional<std::size_t> length = parser_.preamble(head)) {
      preamble_ = head.substr(0, *length);
    } else if (is_all) {
      if (end == End::growing) return false;
      preamble_.emplace();
    }
  }
  return true;
}

std::optional<FileReader::Piece> FileReader::next(End end) {
  const auto file_size = static_cast<std::uint64_t>(status_of(file_).st_size);
  if (end == End::growing && (file_size == 0 || fruitless_size_ == file_size)) return std::nullopt;
  fruitless_size_ = file_size;
  // Until a piece has gone, no fingerprint would show that the preamble was rewritten.
  if (offset_ == 0) preamble_.reset();
  if (!find_preamble(end)) return std::nullopt;
  const std::uint64_t start = std::max<std::uint64_t>(offset_, preamble_->size());

  for (std::size_t size = piece_bytes;; size = doubled(size)) {
    piece_ = *preamble_;
    const bool at_end = read_at(start, size, piece_) < size;
    std::string_view records = std::string_view(piece_).substr(preamble_->size());
    const bool last = at_end && end == End::final;
    if (!last) records = records.substr(0, parser_.whole_records(records));
    if (records.empty() && !last) {
      if (at_end) return std::nullopt;
      continue;
    }
    // A file that is all preamble goes to the parser once, which may have something to say of it.
    const bool has_news = !records.empty() || offset_ == 0;
    const Piece piece{
        std::string_view(piece_).substr(0, has_news ? preamble_->size() + records.size() : 0),
        lines_, last};
    offset_ = start + records.size();
    lines_ += formats::count_lines(records);
    fingerprint_ = fingerprint(offset_);
    fruitless_size_.reset();
    return piece;
  }
}

std::string FileReader::bookmark() const {
  const struct stat status = status_of(file_);
  return fmt::format("file1 {} {} {} {} {}", offset_, lines_, status.st_ino, modified_at(status),
                     fingerprint_);
}

bool FileReader::was_replaced(const fs::path& path) const {
  const struct stat own = status_of(file_);
  struct stat named{};
  return ::stat(path.c_str(), &named) == 0 && named.st_size > 0 &&
         (named.st_ino != own.st_ino || named.st_dev != own.st_dev);
}

}  // namespace waybill::edge
