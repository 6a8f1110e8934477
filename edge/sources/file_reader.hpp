#pragma once

#include <optional>
#include <string>

#include "shared/formats/parser.hpp"
#include "shared/runtime/files.hpp"

namespace waybill::edge {

/// Cuts one open file into pieces that parse alone. It throws if the file cannot be read.
class FileReader {
 public:
  /// Starts at `bookmark` if that was made in these very bytes, and otherwise at the beginning.
  FileReader(const std::filesystem::path& path, formats::Parser& parser, std::string_view bookmark);

  /// The file beside `path` that the bookmark was made in, if it was renamed since.
  static std::optional<std::filesystem::path> find_rotated(const std::filesystem::path& path,
                                                           std::string_view bookmark);

  struct Piece {
    std::string_view bytes;  ///< Valid until the next piece. Empty if no record is left.
    std::uint64_t lines_skipped = 0;
    bool last = false;
  };
  enum class End { final, growing };
  /// The next piece, or nothing while a growing file has no whole record to give.
  std::optional<Piece> next(End end);

  /// Where the next piece starts, with enough to recognise the file by.
  std::string bookmark() const;
  /// Whether the bytes before that place have changed, as after truncation.
  bool was_rewritten() const { return fingerprint(offset_) != fingerprint_; }
  /// Whether `path` now leads to another file, and one that has been written to.
  bool was_replaced(const std::filesystem::path& path) const;
  bool resumed() const { return resumed_; }

 private:
  std::size_t read_at(std::uint64_t offset, std::size_t size, std::string& into) const;
  std::string fingerprint(std::uint64_t offset) const;
  bool find_preamble(End end);

  Descriptor file_;
  formats::Parser& parser_;
  std::optional<std::string> preamble_;
  std::uint64_t offset_ = 0;
  std::uint64_t lines_ = 0;
  std::string fingerprint_;
  bool resumed_ = false;
  std::optional<std::uint64_t> fruitless_size_;  ///< The size at which there was nothing to give.
  std::string piece_;
};

}  // namespace waybill::edge
