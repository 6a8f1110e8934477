#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cloud/api/resources.hpp"
#include "shared/model/result.hpp"
#include "shared/net/http.hpp"

namespace waybill::cloud::api {

inline constexpr std::size_t default_page_rows = 100;
inline constexpr std::size_t max_page_rows = 10'000;

enum class Format { json, csv, geojson };

struct Filter {
  Column column;
  std::string comparison;           ///< SQL's, such as `>=` or `IS NULL`.
  std::vector<std::string> values;  ///< Several only for `=`, where any of them may match.
};

/// The rows and columns of a view that a request asks for. Every value in it suits its column.
struct Selection {
  const View* view = nullptr;
  std::vector<Column> columns;
  std::vector<Filter> filters;
  Order order = Order::ascending;
  std::vector<std::string> after;  ///< The key of the row before the first; empty for the start.
  std::optional<std::size_t> limit;
  Format format = Format::json;
};

/// Reads a query string, as docs/api.md describes it.
Result<Selection> parse_selection(const View& view, const net::Fields& query, Time now);

/// RFC 3339, a date (midnight in UTC), or a time before `now` such as `-15m`.
Result<Time> parse_moment(std::string_view text, Time now);
Result<std::size_t> parse_count(std::string_view text, std::size_t most);

/// A row's key as one word for a URL, which `parse_selection` takes as `cursor`.
std::string encode_cursor(const std::vector<std::string>& key);

}  // namespace waybill::cloud::api
