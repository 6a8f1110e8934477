#include "shared/formats/line_parser.hpp"

#include <algorithm>

#include "shared/formats/reject_list.hpp"
#include "shared/model/byte_order_mark.hpp"
#include "shared/model/text.hpp"

namespace waybill::formats {

std::uint64_t count_lines(std::string_view text) {
  std::uint64_t lines = 0;
  for (std::size_t at = 0; (at = text.find('\n', at)) != std::string_view::npos; ++at) ++lines;
  return lines;
}

void LineParser::parse(std::string_view payload, const Context& context, Parsed& out) {
  payload = without_byte_order_mark(payload);
  RejectList rejects(context, out);
  const char line_end = payload.find('\n') == std::string_view::npos ? '\r' : '\n';
  const std::vector<Reading>& readings = out.records.readings;
  std::size_t counted = readings.size();
  std::size_t extras = 0;
  for (std::uint64_t number = context.lines_skipped + 1; !payload.empty(); ++number) {
    const std::size_t end = std::min(payload.find(line_end), payload.size());
    const std::string_view line = trim(payload.substr(0, end));
    payload.remove_prefix(std::min(end + 1, payload.size()));
    if (line.empty() || line.front() == '#') continue;
    if (std::optional<Error> error = parse_line(line, context, out)) {
      rejects.add(std::move(error->message), "line " + std::to_string(number), line);
    } else {
      understood_any_ = true;
    }
    if (!context.extras_allowed) continue;
    for (; counted < readings.size(); ++counted) extras += readings[counted].extra.size();
    out.is_cut_short = extras > *context.extras_allowed;
    if (out.is_cut_short) return;
  }
}

std::size_t LineParser::whole_records(std::string_view bytes) {
  const std::size_t last = bytes.rfind('\n');
  return (last == std::string_view::npos ? bytes.rfind('\r') : last) + 1;  // npos + 1 is 0.
}

Reading& LineParser::add_reading(Time measured_at, const Context& context, Parsed& out) {
  Reading& reading = out.records.readings.emplace_back();
  reading.vehicle_id = context.vehicle_id.empty() ? "unknown" : context.vehicle_id;
  reading.measured_at = measured_at;
  return reading;
}

}  // namespace waybill::formats
