#include <fmt/core.h>

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "shared/formats/csv.hpp"
#include "shared/formats/mapping/parsers.hpp"
#include "shared/formats/mapping/reading_builder.hpp"
#include "shared/formats/reject_list.hpp"
#include "shared/model/byte_order_mark.hpp"
#include "shared/model/text.hpp"

namespace waybill::formats {
namespace {

/// The header is among this many rows; titles and notes may come before it.
constexpr std::size_t max_rows_to_header = 100;
constexpr std::size_t max_bytes_to_header = std::size_t{256} << 10;
/// This many rows are searched for a number that shows the decimal mark.
constexpr std::size_t rows_for_decimal_mark = 200;

struct Header {
  std::size_t end = 0;
  std::uint64_t lines = 0;
  char separator = ',';
  std::vector<std::string> names;  ///< Up to the last that is not empty.
  std::size_t paths_found = 0;
};

/// What `Time (s)`, `time [s]` and `TIME_S` have in common.
std::string loosely(std::string_view name) {
  std::string plain = lower_case(trim(name));
  std::erase_if(
      plain, [](char c) { return std::string_view(" _()[]").find(c) != std::string_view::npos; });
  return plain;
}

/// Files that were joined repeat their header, each perhaps with its byte-order mark.
bool repeats(const CsvRow& row, const Header& header) {
  const auto is_named = [](std::string_view field, std::string_view name) {
    return trim(without_byte_order_mark(field)) == name;
  };
  const std::size_t count = std::min(row.fields.size(), header.names.size());
  return std::ranges::equal(std::span(row.fields).first(count), header.names, is_named);
}

DecimalMark usual_mark(char separator) {
  return separator == ';' ? DecimalMark::unknown : DecimalMark::likely_point;
}

/// The mark on which the first rows agree, in the columns that count. Nothing if they show none.
template <class Counts>
std::optional<DecimalMark> find_decimal_mark(std::string_view rows, char separator, Counts counts) {
  if (separator == ',' && rows.find('"') == std::string_view::npos) return std::nullopt;
  std::optional<DecimalMark> found;
  CsvReader reader(rows, separator);
  for (std::size_t count = 0; count < rows_for_decimal_mark; ++count) {
    const CsvRow* row = reader.next();
    if (row == nullptr) break;
    for (std::size_t column = 0; column < row->fields.size(); ++column) {
      const auto mark = counts(column) ? proven_mark(row->fields[column]) : std::nullopt;
      if (mark && found && mark != found) return usual_mark(separator);
      if (mark) found = mark;
    }
  }
  return found;
}

class CsvParser final : public Parser {
 public:
  explicit CsvParser(const Config& file) : builder_(read_mapping(file, Mapping::Syntax::csv)) {
    for (const Mapping::Path& path : mapping().paths) loose_paths_.push_back(loosely(path.text));
  }

  void parse(std::string_view payload, const Context& context, Parsed& out) override {
    if (RejectList(context, out).refuse_wide_text(payload) || trim(payload).empty()) return;
    const Header header = find_header(payload, CsvReader::End::of_file);
    if (const auto error = bind_columns(header)) {
      return RejectList(context, out).add(error->message, "", payload);
    }
    const std::string_view rows = payload.substr(header.end);
    RejectList rejects(context, out, payload.substr(0, header.end));
    const auto mark = decimal_mark_of(rows, header);
    if (mark || context.lines_skipped == 0) decimal_ = mark;
    builder_.begin(context, out, decimal_.value_or(usual_mark(header.separator)));

    const std::size_t readings_before = out.records.readings.size();
    CsvReader reader(rows, header.separator, CsvReader::End::of_file,
                     header.lines + context.lines_skipped);
    while (const CsvRow* row = reader.next()) {
      const bool had_left_out = !out.first_left_out.empty();
      const auto error = read_row(*row, header);
      if (error && !repeats(*row, header)) {
        rejects.add(error->message, fmt::format("line {}", row->line), row->bytes);
      } else if (!had_left_out && !out.first_left_out.empty()) {
        out.first_left_out.insert(0, fmt::format("line {}: ", row->line));
      }
    }
    count_absent_columns(header, out.records.readings.size() - readings_before, out);
  }

  void finish(const Context& /*context*/, Parsed& out) override { builder_.finish(out); }

  std::optional<std::size_t> preamble(std::string_view head) override {
    const Header header = find_header(head, CsvReader::End::of_piece);
    if (!can_be_header(header) && head.size() < max_bytes_to_header) return std::nullopt;
    separator_ = header.separator;
    return header.end;
  }

  std::size_t whole_records(std::string_view bytes) override {
    const std::size_t last_line_end = bytes.rfind('\n');
    if (last_line_end != std::string_view::npos && bytes.find('"') == std::string_view::npos) {
      return last_line_end + 1;
    }
    CsvReader reader(bytes, separator_, CsvReader::End::of_piece);
    while (reader.next() != nullptr) continue;
    return reader.offset();
  }

 private:
  const Mapping& mapping() const { return builder_.mapping(); }

  /// The signals' own columns come first, as another may hold a version, `2.1`, or a list, `1,2`.
  std::optional<DecimalMark> decimal_mark_of(std::string_view rows, const Header& header) const {
    std::unordered_set<std::size_t> mapped;
    for (const ValueRule& rule : mapping().rules) {
      for (const std::size_t slot : rule.from.slots) {
        if (columns_[slot] && !rule.keep_text) mapped.insert(*columns_[slot]);
      }
    }
    const auto mark = find_decimal_mark(
        rows, header.separator, [&](std::size_t column) { return mapped.contains(column); });
    if (mark || header.separator == ',') return mark;
    return find_decimal_mark(rows, header.separator, [](std::size_t) { return true; });
  }

  /// One match may be chance: a note above the header can read `Time: 10:00` or `Vehicle,VAN-1`.
  bool can_be_header(const Header& header) const {
    return header.paths_found >= std::min<std::size_t>(2, mapping().paths.size());
  }

  /// The row, by any separator, that names the most columns of the mapping.
  Header find_header(std::string_view text, CsvReader::End end) const {
    if (!mapping().columns.empty()) {
      return {.separator = mapping().separator.value_or(detect_separator(text)),
              .names = mapping().columns,
              .paths_found = mapping().paths.size()};
    }
    if (text.size() > max_bytes_to_header) end = CsvReader::End::of_piece;
    text = text.substr(0, max_bytes_to_header);
    const std::string separators = mapping().separator
                                       ? std::string(1, *mapping().separator)
                                       : detect_separator(text) + std::string(",;\t|");
    Header best;
    for (const char separator : separators) {
      CsvReader reader(text, separator, end);
      for (std::size_t count = 0; count < max_rows_to_header; ++count) {
        const CsvRow* row = reader.next();
        if (row == nullptr) break;
        const std::size_t found = count_paths(*row);
        if (found <= best.paths_found && !best.names.empty()) continue;
        best = {reader.offset(), reader.lines(), separator, {}, found};
        for (const std::string_view name : row->fields) best.names.emplace_back(trim(name));
        while (!best.names.empty() && best.names.back().empty()) best.names.pop_back();
        if (found == mapping().paths.size()) return best;
      }
    }
    return best;
  }

  std::size_t count_paths(const CsvRow& row) const {
    std::unordered_set<std::string> names;
    for (const std::string_view field : row.fields) names.insert(loosely(field));
    return std::ranges::count_if(loose_paths_,
                                 [&](const auto& path) { return names.contains(path); });
  }

  /// Finds each path's column. A name spelled just as in the mapping comes first.
  std::optional<Error> bind_columns(const Header& header) {
    columns_.assign(mapping().paths.size(), std::nullopt);
    std::unordered_multimap<std::string, std::size_t> named;
    for (std::size_t i = 0; i < header.names.size(); ++i)
      named.emplace(loosely(header.names[i]), i);
    for (std::size_t slot = 0; slot < columns_.size(); ++slot) {
      const std::string_view wanted = trim(mapping().paths[slot].text);
      const auto is_exact = [&](const auto& entry) { return header.names[entry.second] == wanted; };
      const auto [first, last] = named.equal_range(loose_paths_[slot]);
      const bool has_exact = std::any_of(first, last, is_exact);
      for (auto entry = first; entry != last; ++entry) {
        if (has_exact && !is_exact(*entry)) continue;
        if (columns_[slot]) return Error{"the header has two columns named " + quoted(wanted)};
        columns_[slot] = entry->second;
      }
    }
    if (const auto& time = mapping().time) {
      if (lacks(time->from)) return Error{no_column(header, time->from)};
      if (lacks(time->date)) return Error{no_column(header, time->date)};
    }
    const auto& rules = mapping().rules;
    if (std::ranges::all_of(rules, [&](const ValueRule& rule) { return lacks(rule.from); })) {
      return Error{no_column(header, rules.front().from)};
    }
    return std::nullopt;
  }

  bool lacks(const Lookup& lookup) const {
    return !lookup.empty() && std::ranges::none_of(lookup.slots, [&](std::size_t slot) {
      return columns_[slot].has_value();
    });
  }

  std::string no_column(const Header& header, const Lookup& lookup) const {
    std::vector<std::string_view> names;
    std::string list;
    for (const std::string& name : header.names) {
      if (is_name(name)) names.push_back(name);
      list += (list.empty() ? "" : ", ") + name;
    }
    return fmt::format("the header has no column {}{}; it has {}", lookup.name,
                       did_you_mean(mapping().paths[lookup.slots.front()].text, names),
                       quoted(list, 300));
  }

  /// A column that the header lacks may be a slip in the mapping, so its values count as left out.
  void count_absent_columns(const Header& header, std::size_t readings, Parsed& out) const {
    for (const ValueRule& rule : mapping().rules) {
      if (readings == 0 || !lacks(rule.from)) continue;
      out.values_left_out += readings;
      if (out.first_left_out.empty()) out.first_left_out = no_column(header, rule.from);
    }
  }

  std::optional<Error> read_row(const CsvRow& row, const Header& header) {
    if (!row.problem.empty()) return Error{std::string(row.problem)};
    std::size_t count = row.fields.size();
    while (count > header.names.size() && row.fields[count - 1].empty()) --count;
    if (count != header.names.size()) {
      return Error{fmt::format("the row has {} fields where the header has {}: {}", count,
                               header.names.size(), quoted(trim(row.bytes)))};
    }
    const std::span<Value> values = builder_.values();
    for (std::size_t slot = 0; slot < values.size(); ++slot) {
      values[slot] = columns_[slot] ? Value::of_text(trim(row.fields[*columns_[slot]])) : Value();
    }
    return builder_.add_record(row.bytes);
  }

  ReadingBuilder builder_;
  std::vector<std::string> loose_paths_;
  std::vector<std::optional<std::size_t>> columns_;  ///< Of each path, in the payload in hand.

  // Of the file that is being read in pieces.
  char separator_ = ',';
  std::optional<DecimalMark> decimal_;
};

}  // namespace

std::unique_ptr<Parser> make_csv_parser(const Config& mapping) {
  return std::make_unique<CsvParser>(mapping);
}

}  // namespace waybill::formats
