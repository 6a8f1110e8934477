#include "cloud/api/selection.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <limits>

#include "shared/model/text.hpp"

namespace waybill::cloud::api {
namespace {

using Refusal = std::optional<Error>;

constexpr std::size_t max_parameters = 500;

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (std::size_t start = 0; start <= text.size();) {
    const std::size_t end = std::min(text.find(separator, start), text.size());
    parts.push_back(text.substr(start, end - start));
    start = end + 1;
  }
  return parts;
}

std::optional<std::int64_t> parse_integer(std::string_view text, int base = 10) {
  std::int64_t value = 0;
  const auto [end, problem] = std::from_chars(text.begin(), text.end(), value, base);
  return problem == std::errc{} && end == text.end() ? std::optional(value) : std::nullopt;
}

/// What Postgres is to be given for a value that a client typed.
Result<std::string> parse_value(Kind kind, std::string_view text, Time now) {
  const auto unless = [&](bool valid, std::string_view wanted) -> Result<std::string> {
    if (valid) return std::string(text);
    return Error{fmt::format("{} is not {}", quoted(text), wanted)};
  };
  switch (kind) {
    case Kind::text:
      return unless(is_text(text), "UTF-8 text");
    case Kind::integer:
      return unless(parse_integer(text).has_value(), "a whole number");
    case Kind::number:
      return unless(parse_number(text).has_value(), "a number");
    case Kind::flag:
      return unless(equal_ignoring_case(text, "true") || equal_ignoring_case(text, "false"),
                    "true or false");
    case Kind::time: {
      const auto time = parse_moment(text, now);
      if (!time) return time.error();
      return format_time(*time);
    }
    default:
      return Error{"this column can only be tested with .null"};
  }
}

Result<Column> find_column(const View& view, std::string_view name) {
  if (const Column* column = view.find(lower_case(trim(name)))) return *column;
  std::vector<std::string_view> known{"columns", "cursor", "format", "limit", "order"};
  for (const Column& column : view.columns) known.push_back(column.name);
  return Error{fmt::format("{} has no column {}{}", view.resource->name, quoted(name),
                           did_you_mean(name, known))};
}

Refusal add_filter(Selection& selection, std::string_view name, std::string_view text, Time now) {
  static const std::map<std::string_view, std::string> comparisons{
      {"", "="},    {".eq", "="},   {".ne", "IS DISTINCT FROM"}, {".gt", ">"}, {".gte", ">="},
      {".lt", "<"}, {".lte", "<="}, {".null", "IS NULL"}};
  const std::size_t dot = std::min(name.find('.'), name.size());
  const auto column = find_column(*selection.view, name.substr(0, dot));
  if (!column) return column.error();
  const auto comparison = comparisons.find(name.substr(dot));
  if (comparison == comparisons.end()) {
    return Error{"after a column comes nothing, or .eq, .ne, .gt, .gte, .lt, .lte or .null"};
  }
  const bool tests_null = comparison->first == ".null";
  auto value = parse_value(tests_null ? Kind::flag : column->kind, text, now);
  if (!value) return value.error();
  if (tests_null) {
    const bool wanted = equal_ignoring_case(*value, "true");
    selection.filters.push_back({*column, wanted ? "IS NULL" : "IS NOT NULL", {}});
    return std::nullopt;
  }
  for (Filter& filter : selection.filters) {
    if (comparison->second == "=" && filter.comparison == "=" &&
        filter.column.name == column->name) {
      filter.values.push_back(std::move(*value));
      return std::nullopt;
    }
  }
  selection.filters.push_back({*column, comparison->second, {std::move(*value)}});
  return std::nullopt;
}

Refusal read_cursor(Selection& selection, std::string_view cursor) {
  Error foreign{"this is not a next_cursor of " + selection.view->resource->name};
  selection.after.clear();
  for (const std::string_view part : split(cursor, '.')) {
    std::string& value = selection.after.emplace_back();
    for (std::size_t at = 0; at < part.size(); at += 2) {
      const auto byte = parse_integer(part.substr(at, 2), 16);
      if (!byte) return foreign;
      value += static_cast<char>(*byte);
    }
    if (!is_text(value)) return foreign;
  }
  if (selection.after.size() != selection.view->resource->key.size()) return foreign;
  return std::nullopt;
}

Refusal read_columns(Selection& selection, std::string_view names) {
  selection.columns.clear();
  for (const std::string_view name : split(names, ',')) {
    const auto column = find_column(*selection.view, name);
    if (!column) return column.error();
    if (std::ranges::count(selection.columns, column->name, &Column::name) == 0) {
      selection.columns.push_back(*column);
    }
  }
  return std::nullopt;
}

Refusal read_parameter(Selection& selection, const std::string& name, std::string_view value,
                       Time now) {
  const Resource& resource = *selection.view->resource;
  const std::string word = lower_case(value);
  if (name == "columns") return read_columns(selection, value);
  if (name == "cursor") return value.empty() ? std::nullopt : read_cursor(selection, value);
  if (name == "from" || name == "to") {
    if (resource.time.empty()) return Error{resource.name + " has no time of its own"};
    return add_filter(selection, resource.time + (name == "from" ? ".gte" : ".lt"), value, now);
  }
  if (name == "limit") {
    const auto limit = parse_count(value, std::numeric_limits<std::int32_t>::max());
    if (!limit) return limit.error();
    selection.limit = *limit;
  } else if (name == "order") {
    if (word != "asc" && word != "desc") return Error{"must be asc or desc"};
    selection.order = word == "asc" ? Order::ascending : Order::descending;
  } else if (name == "format") {
    if (word != "json" && word != "csv" && word != "geojson") {
      return Error{"must be json, csv or geojson"};
    }
    selection.format = word == "json"  ? Format::json
                       : word == "csv" ? Format::csv
                                       : Format::geojson;
  } else {
    return add_filter(selection, name, value, now);
  }
  return std::nullopt;
}

}  // namespace

Result<Selection> parse_selection(const View& view, const net::Fields& query, Time now) {
  if (query.size() > max_parameters) {
    return Error{fmt::format("a request may have {} parameters", max_parameters)};
  }
  Selection selection;
  selection.view = &view;
  selection.columns = view.columns;
  selection.order = view.resource->order;
  for (const auto& [name, value] : query) {
    if (const Refusal refusal = read_parameter(selection, lower_case(name), value, now)) {
      return Error{fmt::format("parameter {}: {}", quoted(name), refusal->message)};
    }
  }
  if (selection.format == Format::json && selection.limit > max_page_rows) {
    return Error{fmt::format("a page has up to {} rows: follow next_cursor, or ask for format=csv",
                             max_page_rows)};
  }
  if (selection.format == Format::geojson && view.place().empty()) {
    return Error{view.resource->name + " has no positions, so it has no GeoJSON"};
  }
  return selection;
}

Result<Time> parse_moment(std::string_view text, Time now) {
  std::string spelled(text);
  std::optional<Time> time;
  if (text.starts_with('-')) {
    if (const auto back = parse_duration(text.substr(1))) time = now - *back;
  } else {
    constexpr std::size_t date_size = std::string_view("2027-01-01").size();
    if (text.size() == date_size) spelled += "T00:00:00Z";
    // The plus of an offset that was not percent-encoded arrives as a space.
    const std::size_t space = spelled.find(' ', date_size + 1);
    if (space != std::string::npos) spelled[space] = '+';
    time = parse_time(spelled);
  }
  constexpr Time year_one = from_unix_ms(-62'135'596'800'000);
  if (time && *time >= year_one && is_printable(*time)) return *time;
  return Error{quoted(text) + " is not a time, such as 2027-01-01T10:00:00Z, 2027-01-01 or -15m"};
}

Result<std::size_t> parse_count(std::string_view text, std::size_t most) {
  const auto count = parse_integer(text);
  if (count && *count >= 1 && static_cast<std::size_t>(*count) <= most) {
    return static_cast<std::size_t>(*count);
  }
  return Error{fmt::format("{} is not a whole number from 1 to {}", quoted(text), most)};
}

std::string encode_cursor(const std::vector<std::string>& key) {
  std::string cursor;
  for (const std::string& value : key) {
    for (const char c : value) cursor += fmt::format("{:02x}", static_cast<unsigned char>(c));
    cursor += '.';
  }
  cursor.pop_back();
  return cursor;
}

}  // namespace waybill::cloud::api
