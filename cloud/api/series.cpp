#include "cloud/api/series.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "cloud/api/cells.hpp"
#include "cloud/api/selection.hpp"
#include "shared/model/signals.hpp"
#include "shared/model/text.hpp"
#include "shared/runtime/system.hpp"

namespace waybill::cloud::api {
namespace {

constexpr std::size_t max_points = 5'000;
// In a large fleet each of a vehicle's readings is on a page of its own, so reading all of a long
// span would take seconds. A few from each step take the same time for any span.
constexpr Duration longest_read_whole = std::chrono::hours(3);
constexpr int readings_per_step = 5;

struct Span {
  std::string vehicle_id;
  Time from;
  Time to;
  Duration step;
};

Result<Span> parse_span(const net::Fields& query, Time now) {
  for (const auto& [name, value] : query) {
    constexpr std::array known{"vehicle_id", "from", "to", "points"};
    if (std::ranges::count(known, lower_case(name)) == 0) {
      return Error{"series takes vehicle_id, from, to and points, not " + quoted(name)};
    }
  }
  const std::string_view vehicle = net::find_field(query, "vehicle_id").value_or("");
  if (!is_name(vehicle)) return Error{"series needs a vehicle_id"};
  const auto from = parse_moment(net::find_field(query, "from").value_or("-1d"), now);
  if (!from) return from.error();
  const auto until = net::find_field(query, "to");
  const auto to = until ? parse_moment(*until, now) : Result<Time>(now);
  if (!to) return to.error();
  if (*to <= *from) return Error{"to must be later than from"};
  const auto points = parse_count(net::find_field(query, "points").value_or("1000"), max_points);
  if (!points) return points.error();
  const auto count = static_cast<Duration::rep>(*points);
  return Span{std::string(vehicle), *from, *to, (*to - *from + Duration(count - 1)) / count};
}

}  // namespace

net::HttpResponse read_series(pg::Connection& db, const net::Fields& query) {
  const auto span = parse_span(query, wall_clock());
  if (!span) return net::error_response(400, span.error().message);

  std::vector<Column> columns{{"measured_at", Kind::time}, {"count", Kind::integer}};
  std::string list = "min(measured_at), count(*)";
  for (const SignalInfo& signal : catalogue) {
    if (signal.signal == Signal::heading_deg) continue;  // Angles have no plain mean.
    const bool is_flag = signal.signal == Signal::ignition;
    columns.push_back({std::string(signal.name), is_flag ? Kind::flag : Kind::number});
    if (is_flag) {
      list += ", max(ignition) > 0";
    } else if (signal.signal == Signal::odometer_km || signal.signal == Signal::speed_kph ||
               signal.signal == Signal::engine_rpm) {
      list += fmt::format(", max({}) / {}::float8", signal.name, signal.steps_per_unit);
    } else {
      list += fmt::format(", round(avg({})) / {}::float8", signal.name, signal.steps_per_unit);
    }
  }
  const bool is_sampled = span->to - span->from > longest_read_whole;
  const pg::Rows rows = db.execute(
      fmt::format("SELECT point.* FROM generate_series($2::timestamptz, $3::timestamptz, "
                  "$4::interval) start, "
                  "LATERAL (SELECT {} "
                  "  FROM unnest(ARRAY(SELECT id FROM tracks WHERE vehicle_id = $1)) wanted, "
                  "  LATERAL (SELECT * FROM readings WHERE track = wanted "
                  "    AND measured_at >= $2 AND measured_at < $3 "
                  "    AND measured_at >= start AND measured_at < start + $4 "
                  "    ORDER BY measured_at LIMIT {}) sample "
                  "  HAVING count(*) > 0) point ORDER BY start",
                  list, is_sampled ? std::to_string(readings_per_step) : "ALL"),
      {span->vehicle_id, span->from, span->to, span->step});

  std::string body;
  JsonWriter json(body);
  json.begin_object().field("from", span->from).field("to", span->to).field("sampled", is_sampled);
  json.field("step_s", static_cast<double>(span->step.count()) / 1000).key("data").begin_array();
  for (const pg::Row row : rows) append_json_object(json, columns, row);
  json.end_array().end_object();
  return net::json_response(200, std::move(body));
}

}  // namespace waybill::cloud::api
