#include "shared/formats/can/dbc_statements.hpp"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cmath>

#include "shared/model/byte_order_mark.hpp"
#include "shared/model/text.hpp"

namespace waybill::formats::can {
namespace {

bool is_word_letter(unsigned char letter) {
  return std::isalnum(letter) != 0 || letter == '_';
}

/// Vector's tools write Latin-1, and most others UTF-8.
std::string to_utf8(const std::string& bytes) {
  if (is_text(bytes)) return bytes;
  std::string text;
  for (const unsigned char byte : bytes) {
    if (byte >= 0x80) text += static_cast<char>(0xC0 | byte >> 6);
    if (byte != 0) text += static_cast<char>(byte >= 0x80 ? byte & 0xBF : byte);
  }
  return text;
}

/// Whether a line of a comment is its last. Comments span lines, and not every tool escapes the
/// quotes in them or writes the semicolon.
bool ends_comment(std::string_view line, std::ptrdiff_t quotes_so_far) {
  const std::size_t last_quote = line.rfind('"');
  if (last_quote == std::string_view::npos) return false;
  const std::string_view after = trim(line.substr(last_quote + 1));
  return after == ";" || (quotes_so_far % 2 == 0 && (after.empty() || after.starts_with(';')));
}

}  // namespace

std::string_view Statement::word() {
  rest_ = trim(rest_);
  const std::string_view found(rest_.begin(), std::ranges::find_if_not(rest_, is_word_letter));
  rest_.remove_prefix(found.size());
  if (found.empty()) fail();
  return found;
}

template <class Number>
Number Statement::read_number() {
  accept('+');
  Number value{};
  const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), value);
  if (error == std::errc::invalid_argument) fail();
  rest_.remove_prefix(static_cast<std::size_t>(end - rest_.data()));
  return value;
}

double Statement::number() {
  const auto value = read_number<double>();
  if (!std::isfinite(value)) fail();
  return value;
}

std::int64_t Statement::integer() {
  return next_is('-') ? read_number<std::int64_t>()
                      : static_cast<std::int64_t>(read_number<std::uint64_t>());
}

std::string Statement::string() {
  expect('"');
  std::string bytes;
  for (; !failed_ && !rest_.empty() && rest_.front() != '"'; rest_.remove_prefix(1)) {
    if (rest_.starts_with("\\\"")) rest_.remove_prefix(1);
    bytes += rest_.front();
  }
  expect('"');
  return to_utf8(bytes);
}

void Statement::expect(char mark) {
  if (!accept(mark)) fail();
}

bool Statement::accept(char mark) {
  if (!next_is(mark)) return false;
  rest_.remove_prefix(1);
  return true;
}

bool Statement::next_is(char mark) {
  rest_ = trim(rest_);
  return rest_.starts_with(mark);
}

bool Statement::at_end() {
  return next_is(';') || rest_.empty() || failed_;
}

std::vector<Statement> split_statements(std::string_view text) {
  text = without_byte_order_mark(text);
  std::vector<Statement> statements;
  std::ptrdiff_t quotes = 0;  // In the comment that is open.
  for (std::size_t number = 1; !text.empty(); ++number) {
    const std::size_t end = std::min(text.find_first_of("\r\n"), text.size());
    const std::string_view line = trim(text.substr(0, end));
    const std::size_t line_end_bytes = text.substr(end).starts_with("\r\n") ? 2 : 1;
    text.remove_prefix(std::min(end + line_end_bytes, text.size()));
    if (line.empty()) continue;

    const std::string_view keyword = Statement(line, number).word();
    if (quotes > 0 || keyword == "CM_") {
      quotes += std::ranges::count(line, '"');
      if (ends_comment(line, quotes)) quotes = 0;
    } else if (!statements.empty() && statements.back().text().starts_with("VAL_ ") &&
               !statements.back().text().ends_with(';') && !keyword.ends_with('_')) {
      // A long value table goes on over several lines.
      statements.back() = {{statements.back().text().begin(), line.end()},
                           statements.back().line()};
    } else if (keyword != line) {  // A keyword alone is an entry of the `NS_` list.
      statements.emplace_back(line, number);
    }
  }
  return statements;
}

}  // namespace waybill::formats::can
