#include "cloud/api/page.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace waybill::cloud::api {
namespace {

constexpr std::size_t page_bytea_budget = std::size_t{8} << 20;

template <class Items, class Spell>
std::string joined(const Items& items, std::string_view separator, Spell spell) {
  std::string text;
  for (const auto& item : items) text.append(text.empty() ? "" : separator).append(spell(item));
  return text;
}

/// One statement. Names come from the view and values go in as parameters, never into its text.
class PageQuery {
 public:
  PageQuery(const Selection& selection, std::size_t rows)
      : selection_(selection), resource_(*selection.view->resource), rows_(rows) {}

  /// Its rows are `columns`, the key, and whether the row is past the budget.
  pg::Rows run(pg::Connection& db, const std::vector<Column>& columns) {
    const std::string over = past_budget(columns);
    const std::string list = joined(columns, ", ", [&](const Column& column) {
      if (column.kind != Kind::bytes) return column.selection();
      return fmt::format("CASE WHEN NOT {} THEN {} END", over, column.selection());
    });
    std::string source = resource_.name == "readings" ? track_by_track() : whole_view();
    if (resource_.name == "alerts") source += alerts_by_index();
    return db.execute(fmt::format("SELECT {}, {}, {} FROM {} ORDER BY {} LIMIT {}", list, key(""),
                                  over, source, key(direction()), rows_),
                      parameters_);
  }

 private:
  bool descending() const { return selection_.order == Order::descending; }
  const char* direction() const { return descending() ? " DESC" : ""; }
  const char* beyond() const { return descending() ? "<" : ">"; }

  std::string key(std::string_view suffix) const {
    return joined(resource_.key, ", ",
                  [&](const std::string& name) { return fmt::format("v.\"{}\"{}", name, suffix); });
  }

  std::string bind(const std::string& value) {
    parameters_.emplace_back(value);
    return fmt::format("${}", parameters_.size());
  }

  std::string condition(const Filter& filter) {
    const std::string column = filter.column.identifier();
    if (filter.values.empty()) return column + " " + filter.comparison;
    const std::string values = joined(filter.values, ", ", [&](const std::string& value) {
      return bind(value) + (filter.column.kind == Kind::integer ? "::bigint" : "");
    });
    return fmt::format("{} {} ({})", column, filter.values.size() > 1 ? "IN" : filter.comparison,
                       values);
  }

  std::string past_budget(const std::vector<Column>& columns) const {
    const auto bytes = std::ranges::find(columns, Kind::bytes, &Column::kind);
    if (bytes == columns.end()) return "false";
    return fmt::format(
        "(coalesce(sum(octet_length({})) OVER (ORDER BY {} "
        "ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING), 0) > {})",
        bytes->identifier(), key(direction()), page_bytea_budget);
  }

  std::string whole_view() {
    std::string sql = fmt::format("api.{} v WHERE true", resource_.name);
    for (const Filter& filter : selection_.filters) sql += " AND " + condition(filter);
    if (selection_.after.empty()) return sql;
    const std::string after =
        joined(selection_.after, ", ", [&](const auto& part) { return bind(part); });
    return sql + fmt::format(" AND ({}) {} ({})", key(""), beyond(), after);
  }

  // A row's id is its delivery's or its alert's, so no index serves a condition on it. These say
  // the same in columns that have one.
  std::string alerts_by_index() {
    std::string sql;
    if (!selection_.after.empty()) {
      sql += fmt::format(" AND created_at {}= {}", beyond(), bind(selection_.after[0]));
    }
    for (const Filter& filter : selection_.filters) {
      if (filter.column.name != "id" || filter.comparison != "=") continue;
      sql += fmt::format(
          " AND alert_id IN (SELECT alert FROM deliveries WHERE {0} "
          "UNION ALL SELECT id FROM alerts WHERE {0})",
          condition(filter));
    }
    return sql;
  }

  // Readings are indexed by track, not by name, so no one index has the key's order. Left to
  // itself, Postgres would sort a whole track for each page.
  std::string track_by_track() {
    std::string tracks = "true";
    std::string readings = "track = t.id";
    for (const Filter& filter : selection_.filters) {
      const bool of_track = filter.column.name == "vehicle_id" || filter.column.name == "source";
      (of_track ? tracks : readings) += " AND " + condition(filter);
    }
    if (!selection_.after.empty()) {
      const std::string vehicle = bind(selection_.after[0]);
      const std::string track = fmt::format("({}, {})", vehicle, bind(selection_.after[1]));
      tracks += fmt::format(" AND (vehicle_id, source) {}= {}", beyond(), track);
      readings += fmt::format(
          " AND measured_at {} CASE WHEN (t.vehicle_id, t.source) = {} THEN {}::timestamptz "
          "ELSE '{}infinity' END",
          beyond(), track, bind(selection_.after[2]), descending() ? "" : "-");
    }
    const std::string columns = joined(selection_.view->columns, ", ", [](const Column& column) {
      const bool of_track = column.name == "vehicle_id" || column.name == "source";
      return (of_track ? "t." : "r.") + column.identifier();
    });
    return fmt::format(
        "(SELECT {0} FROM (SELECT id, vehicle_id, source FROM tracks WHERE {1} "
        "ORDER BY vehicle_id{3}, source{3} OFFSET 0) t, "
        "LATERAL (SELECT * FROM api.readings WHERE {2} ORDER BY measured_at{3} LIMIT {4}) r) v",
        columns, tracks, readings, direction(), rows_);
  }

  const Selection& selection_;
  const Resource& resource_;
  std::size_t rows_;
  std::vector<pg::Parameter> parameters_;
};

}  // namespace

Page fetch_page(pg::Connection& db, const Selection& selection, std::size_t most) {
  std::vector<Column> columns = selection.columns;
  if (selection.format == Format::geojson) {
    std::ranges::copy(selection.view->place(), std::back_inserter(columns));
  }
  // One row more than the page tells whether another page follows.
  Page page{PageQuery(selection, most + 1).run(db, columns), 0, {}};
  const int past_budget = page.rows.columns() - 1;
  while (page.size < std::min(most, page.rows.size()) &&
         !page.rows[page.size][past_budget].flag()) {
    ++page.size;
  }
  if (page.size < page.rows.size()) {
    for (int field = static_cast<int>(columns.size()); field < past_budget; ++field) {
      page.last_key.push_back(page.rows[page.size - 1][field].string());
    }
  }
  return page;
}

}  // namespace waybill::cloud::api
