#include "shared/formats/csv.hpp"

#include <algorithm>
#include <array>

#include "shared/model/byte_order_mark.hpp"
#include "shared/model/text.hpp"

namespace waybill::formats {
namespace {

bool is_line_end(char c) {
  return c == '\n' || c == '\r';
}

}  // namespace

std::optional<std::size_t> CsvRow::column(std::string_view name) const {
  for (std::size_t i = 0; i < fields.size(); ++i) {
    if (equal_ignoring_case(trim(fields[i]), name)) return i;
  }
  return std::nullopt;
}

char detect_separator(std::string_view text) {
  constexpr std::string_view separators = ",;\t|";
  std::array<std::size_t, separators.size()> counts{};
  text = without_byte_order_mark(text);
  bool in_quotes = false;
  for (const char c : text.substr(std::min(text.find_first_not_of(" \r\n"), text.size()))) {
    if (is_line_end(c)) break;
    if (c == '"') in_quotes = !in_quotes;
    const std::size_t which = separators.find(c);
    if (!in_quotes && which != std::string_view::npos) ++counts[which];
  }
  return separators[std::ranges::max_element(counts) - counts.begin()];
}

CsvReader::CsvReader(std::string_view text, char separator, End end, std::uint64_t lines_before)
    : text_(text), separator_(separator), end_(end), lines_(lines_before) {
  offset_ = text.size() - without_byte_order_mark(text).size();
}

const CsvRow* CsvReader::next() {
  while (offset_ < text_.size()) {
    row_.fields.clear();
    row_.problem = {};
    unescaped_.clear();
    Scan scan = scan_row();
    if (scan == Scan::broken) {
      row_.fields.clear();
      scan = end_row(std::min(text_.find_first_of("\r\n", offset_), text_.size()), 1);
    }
    if (scan == Scan::unfinished) return nullptr;
    const bool blank = std::ranges::all_of(row_.fields, &std::string_view::empty);
    if (!blank || !row_.problem.empty()) return &row_;
  }
  return nullptr;
}

CsvReader::Scan CsvReader::scan_row() {
  const std::size_t size = text_.size();
  const char* const text = text_.data();
  const char separator = separator_;
  std::size_t lines = 1;
  for (std::size_t at = offset_;; ++at) {
    while (at < size && text[at] == ' ' && separator != ' ') ++at;
    if (at < size && text[at] == '"') {
      if (const Scan scan = scan_quoted(at, lines); scan != Scan::row) return scan;
    } else {
      const std::size_t start = at;
      while (at < size && text[at] != separator && !is_line_end(text[at])) ++at;
      std::size_t stop = at;
      while (stop > start && text[stop - 1] == ' ') --stop;
      row_.fields.emplace_back(text + start, stop - start);
    }
    if (at - offset_ > max_csv_row_bytes || row_.fields.size() > max_csv_columns) {
      row_.problem = "the row is over the limit of 1 MiB or 16,384 columns";
      return Scan::broken;
    }
    if (at == size || text[at] != separator) return end_row(at, lines);
  }
}

/// Reads the field that opens at `at`, and leaves `at` on what ends it.
CsvReader::Scan CsvReader::scan_quoted(std::size_t& at, std::size_t& lines) {
  const std::size_t limit = std::min(text_.size(), offset_ + max_csv_row_bytes);
  const std::size_t start = ++at;
  const auto next_is = [&](char c) { return at + 1 < text_.size() && text_[at + 1] == c; };
  bool escapes = false;
  for (; at < limit && lines <= max_csv_row_lines; ++at) {
    if (text_[at] == '"') {
      if (!next_is('"')) break;
      escapes = true;
      ++at;
    } else if (text_[at] == '\n' || (text_[at] == '\r' && !next_is('\n'))) {
      ++lines;
    }
  }
  if (at >= limit || lines > max_csv_row_lines) {
    if (at >= text_.size() && end_ == End::of_piece) return Scan::unfinished;
    row_.problem = "a quote is never closed";
    return Scan::broken;
  }

  std::string_view field = text_.substr(start, at - start);
  if (escapes) {
    // Room for the longest row, so that the views of earlier fields stay valid.
    if (unescaped_.empty()) unescaped_.reserve(limit - offset_);
    const std::size_t first = unescaped_.size();
    for (std::size_t i = 0; i < field.size(); i += field[i] == '"' ? 2 : 1) unescaped_ += field[i];
    field = std::string_view(unescaped_).substr(first);
  }
  row_.fields.push_back(field);

  ++at;
  while (at < text_.size() && text_[at] == ' ' && separator_ != ' ') ++at;
  if (at == text_.size() || text_[at] == separator_ || is_line_end(text_[at])) return Scan::row;
  row_.problem = "a quote is never closed, or has text after it";
  return Scan::broken;
}

/// Takes the row whose line end, if it has one, is at `at`.
CsvReader::Scan CsvReader::end_row(std::size_t at, std::size_t lines) {
  const std::string_view line_end = text_.substr(at, 2);
  if (end_ == End::of_piece && (line_end.empty() || line_end == "\r")) return Scan::unfinished;
  if (!line_end.empty()) at += line_end == "\r\n" ? 2 : 1;
  row_.bytes = text_.substr(offset_, at - offset_);
  row_.line = lines_ + 1;
  offset_ = at;
  lines_ += lines;
  return Scan::row;
}

void CsvStream::feed(std::string_view piece) {
  pending_ += piece;
  read(CsvReader::End::of_piece);
  if (pending_.size() > 2 * max_csv_row_bytes) finish();  // An endless row is given up as broken.
}

void CsvStream::finish() {
  read(CsvReader::End::of_file);
}

void CsvStream::read(CsvReader::End end) {
  const char separator = separator_ ? *separator_ : detect_separator(pending_);
  CsvReader reader(pending_, separator, end, lines_);
  while (const CsvRow* row = reader.next()) {
    separator_ = separator;
    visit_(*row);
  }
  lines_ = reader.lines();
  pending_.erase(0, reader.offset());
}

}  // namespace waybill::formats
