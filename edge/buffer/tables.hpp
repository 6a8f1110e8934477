#pragma once

#include <functional>
#include <limits>
#include <map>
#include <optional>

#include "edge/buffer/run.hpp"
#include "edge/buffer/sqlite.hpp"

namespace waybill::edge {

struct BufferOptions {
  std::filesystem::path path;
  std::uint64_t quota = 1'000'000'000;  ///< For the file and its write-ahead log together.
  std::string vfs;                      ///< An SQLite VFS in place of the system's.
};

/// The buffer's file: parcels, runs and notes. Everything that is read back is checked against its
/// checksum. Failures throw `sqlite::Failure`.
class Tables {
 public:
  /// Small pages, because a commit of one reading writes a whole page to flash.
  static constexpr std::size_t page_bytes = 1'024;
  static constexpr Position end = std::numeric_limits<Position>::max();

  enum class Mode { normal, salvage };
  /// Makes the file if there is none, and locks it until destroyed.
  explicit Tables(const BufferOptions& options, Mode mode = Mode::normal);

  void begin() { database_.run("BEGIN"); }
  void commit() { database_.run("COMMIT"); }
  void roll_back() { database_.roll_back(); }

  /// Keeps the write-ahead log within its share of the quota, and returns the share of the data.
  std::uint64_t divide_quota(std::uint64_t quota);
  std::uint64_t file_bytes();
  std::uint64_t used_bytes();

  /// Gets each label, and returns whether to go on. It must not start another scan.
  using Visit = std::function<bool(const Label&)>;
  void scan(Position after, const Visit& visit);
  void scan_newest_first(Position after, const Visit& visit);
  /// Nothing if it does not match its checksum.
  std::optional<std::string> body(const Label& label);
  std::string unchecked_body(const Label& label);
  void put(const Label& label, std::string_view body);
  void erase(Position first, Position last);

  std::vector<Run> runs();
  void put(const Run& run);
  void erase(RunId run);

  std::map<std::string, std::string> notes();
  void put_note(std::string_view key, std::string_view value);

 private:
  sqlite::Database database_;
  Mode mode_;
};

std::uint32_t checksum(std::string_view bytes);

}  // namespace waybill::edge
