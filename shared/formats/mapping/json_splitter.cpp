#include "shared/formats/mapping/json_splitter.hpp"

#include <algorithm>

#include "shared/model/byte_order_mark.hpp"
#include "shared/model/text.hpp"

namespace waybill::formats {
namespace {

constexpr auto npos = std::string_view::npos;

bool is_space(char c) {
  return c == ' ' || c == '\n' || c == '\r' || c == '\t';
}

std::size_t skip_spaces(std::string_view text, std::size_t at) {
  while (at < text.size() && is_space(text[at])) ++at;
  return at;
}

/// The closing quote of the string that opens at `at`, or else the end of its line or the text.
std::size_t string_end(std::string_view text, std::size_t at) {
  for (++at; at < text.size() && text[at] != '"' && text[at] != '\n'; ++at) {
    if (text[at] == '\\' && at + 1 < text.size() && text[at + 1] != '\n') ++at;
  }
  return at;
}

/// The end of what is no object: its line's, or the comma before an object on that line.
RecordEnd find_junk_end(std::string_view text, std::size_t at) {
  for (; at < text.size(); ++at) {
    if (text[at] == '"') at = string_end(text, at);
    if (at == text.size()) break;
    if (text[at] == '\n') return {at, true};
    if (text[at] == ',' && text.substr(skip_spaces(text, at + 1), 1) == "{") return {at, true};
  }
  return {text.size(), false};
}

/// The next line after `start` that opens an object, indented no more than the one at `start`.
RecordEnd find_next_sibling(std::string_view text, std::size_t start) {
  std::size_t indent = 0;
  while (indent < start && (text[start - indent - 1] == ' ' || text[start - indent - 1] == '\t'))
    ++indent;
  for (std::size_t at = text.find('\n', start); at != npos; at = text.find('\n', at + 1)) {
    const std::size_t first = text.find_first_not_of(" \t", at + 1);
    if (first != npos && text[first] == '{' && first - at - 1 <= indent) return {at, true};
  }
  return {text.size() - (text.ends_with('\n') ? 1 : 0), false};
}

bool is_wild_number(std::string_view word) {
  if (word.starts_with('-')) word.remove_prefix(1);
  if (word == "NaN" || word == "Infinity") return true;
  if (word.find_first_not_of("0123456789") == npos) return word.size() > 18;
  return word.find_first_not_of("0123456789.eE+") == npos && word.find_first_of("eE") != npos &&
         !parse_number(word);
}

}  // namespace

std::size_t skip_to_record(std::string_view text, std::size_t at) {
  constexpr char record_separator = '\x1E';  // RFC 7464 puts one before each record.
  while (at < text.size() && text[at] != '{') {
    const char c = text[at];
    if (is_space(c) || c == ',' || c == '[' || c == ']' || c == record_separator || c == '\0') {
      ++at;
    } else if (const auto rest = without_byte_order_mark(text.substr(at));
               at + rest.size() < text.size()) {
      at = text.size() - rest.size();
    } else {
      break;
    }
  }
  return at;
}

std::size_t guess_record_end(std::string_view text, std::size_t start) {
  if (text[start] != '{') return 0;
  text = text.substr(0, start + 2'048);
  std::size_t at = start;
  for (int tries = 0; tries < 8; ++tries) {
    at = text.find('}', at);
    if (at == npos) break;
    std::size_t next = skip_spaces(text, ++at);
    if (next < text.size() && text[next] == ',') next = skip_spaces(text, next + 1);
    if (next == text.size() || text[next] == '{') return at;
  }
  return 0;
}

RecordEnd find_record_end(std::string_view text, std::size_t start) {
  if (text[start] != '{') return find_junk_end(text, start);
  std::size_t depth = 0;
  char before = ',';
  for (std::size_t at = start; at < text.size(); ++at) {
    const char c = text[at];
    if (is_space(c)) continue;
    if (c == '"') {
      at = string_end(text, at);
      if (at < text.size() && text[at] == '\n') return find_next_sibling(text, start);
    } else if (c == '{' || c == '[') {
      const bool too_deep = ++depth > max_json_depth;
      if (too_deep || (before != ':' && before != ',' && before != '[')) {
        RecordEnd broken = find_next_sibling(text, start);
        broken.too_deep = too_deep && broken.end >= at;
        return broken;
      }
    } else if ((c == '}' || c == ']') && --depth == 0) {
      return {at + 1, true};
    }
    before = c;
  }
  return {find_next_sibling(text, start).end, false};
}

std::size_t whole_json_records(std::string_view text) {
  // No valid record holds a `}` and a `{` with only a line end between, so start from the last.
  std::size_t whole = 0;
  const std::size_t last = text.find('\n') == npos ? npos : text.rfind("\n{");
  for (std::size_t at = last; at != npos && at > 1; at = text.rfind("\n{", at - 1)) {
    if (text[at - (text[at - 1] == '\r' ? 2 : 1)] != '}') continue;
    whole = at + 1;
    break;
  }
  for (std::size_t at = skip_to_record(text, whole); at < text.size();
       at = skip_to_record(text, whole)) {
    const RecordEnd record = find_record_end(text, at);
    if (!record.certain) return whole;
    whole = record.end;
  }
  return text.size();
}

std::string quote_wild_numbers(std::string_view record) {
  std::string mended;
  while (!record.empty()) {
    const std::size_t end =
        record.front() == '"' ? string_end(record, 0) + 1 : record.find_first_of("\"{}[]:, \t\r\n");
    const std::string_view word = record.substr(0, std::max<std::size_t>(end, 1));
    const char* quote = is_wild_number(word) ? "\"" : "";
    mended.append(quote).append(word).append(quote);
    record.remove_prefix(word.size());
  }
  return mended;
}

}  // namespace waybill::formats
