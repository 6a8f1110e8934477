#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace waybill::formats {

/// A quote that is not closed within this many lines spoils its own line and no other.
inline constexpr std::size_t max_csv_row_lines = 100;
inline constexpr std::size_t max_csv_row_bytes = std::size_t{1} << 20;
inline constexpr std::size_t max_csv_columns = 16'384;

/// Its views last until the next row is read.
struct CsvRow {
  /// Without their quotes, or the spaces outside them. Any bytes: check text with `is_text`.
  std::vector<std::string_view> fields;
  std::string_view bytes;    ///< As written, with its line end.
  std::uint64_t line = 0;    ///< Where it starts, from 1.
  std::string_view problem;  ///< Why the fields cannot be trusted, or empty.

  /// Empty for a column that the row does not reach, or that the header lacks.
  std::string_view operator[](std::optional<std::size_t> index) const {
    return index && *index < fields.size() ? fields[*index] : std::string_view();
  }
  /// In a header: the column of that name, in any letter case.
  std::optional<std::size_t> column(std::string_view name) const;
};

/// The commonest of comma, semicolon, tab and bar outside quotes in the first line of `text` that
/// is not blank. A comma if it has none.
char detect_separator(std::string_view text);

/// Reads the rows of a text that outlives it. Lines end in LF, CRLF or CR. It skips a byte-order
/// mark, and rows in which every field is empty.
///
///     CsvReader reader(text, detect_separator(text));
///     while (const CsvRow* row = reader.next()) ...
class CsvReader {
 public:
  /// Whether the text is all there is, or its last row may go on.
  enum class End { of_file, of_piece };

  CsvReader(std::string_view text, char separator, End end = End::of_file,
            std::uint64_t lines_before = 0);

  /// The next row, or null.
  const CsvRow* next();

  /// The bytes and the lines that have been read.
  std::size_t offset() const { return offset_; }
  std::uint64_t lines() const { return lines_; }

 private:
  enum class Scan { row, broken, unfinished };
  Scan scan_row();
  Scan scan_quoted(std::size_t& at, std::size_t& lines);
  Scan end_row(std::size_t at, std::size_t lines);

  std::string_view text_;
  char separator_;
  End end_;
  std::size_t offset_ = 0;
  std::uint64_t lines_;
  CsvRow row_;
  std::string unescaped_;
};

/// Reads a file that comes in pieces cut anywhere, in flat memory. The first row is the header,
/// which decides the separator.
class CsvStream {
 public:
  explicit CsvStream(std::function<void(const CsvRow&)> visit) : visit_(std::move(visit)) {}

  void feed(std::string_view piece);
  void finish();

 private:
  void read(CsvReader::End end);

  std::function<void(const CsvRow&)> visit_;
  std::string pending_;
  std::optional<char> separator_;
  std::uint64_t lines_ = 0;
};

}  // namespace waybill::formats
