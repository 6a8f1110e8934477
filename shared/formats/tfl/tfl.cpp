#include "shared/formats/tfl/tfl.hpp"

#include <fmt/core.h>
#include <simdjson.h>

#include <cmath>

#include "shared/formats/mapping/json_splitter.hpp"
#include "shared/formats/reject_list.hpp"
#include "shared/model/text.hpp"
#include "shared/model/transit_fields.hpp"

namespace waybill::formats {
namespace {

namespace dom = simdjson::dom;

constexpr std::size_t max_records = 1'000'000;  ///< From one payload.

/// Reads the fields of one object, and remembers the first required one that is unusable.
class Fields {
 public:
  explicit Fields(dom::element object) : object_(object) {}

  const std::optional<Error>& error() const { return error_; }

  /// Absent if it is null.
  std::optional<dom::element> find(std::string_view key) const {
    dom::element value;
    const bool found = object_.at_key(key).get(value) == simdjson::SUCCESS ||
                       object_.at_key_case_insensitive(key).get(value) == simdjson::SUCCESS;
    return found && !value.is_null() ? std::optional(value) : std::nullopt;
  }

  /// Empty if there is none.
  std::string text(std::string_view key) const {
    const std::optional<dom::element> value = find(key);
    if (value && value->is_string()) return std::string(trim(value->get_string().value_unsafe()));
    return value && value->is_number() ? simdjson::minify(*value) : "";
  }

  std::string required_text(std::string_view key) {
    std::string found = text(key);
    if (found.empty()) fail(key, "an id or a name");
    return found;
  }

  double required_number(std::string_view key) {
    const std::optional<dom::element> value = find(key);
    if (value && value->is_number()) return value->get_double().value_unsafe();
    const std::optional<double> spelled = parse_number(text(key));
    if (!spelled) fail(key, "a number");
    return spelled.value_or(0);
  }

  std::int32_t required_integer(std::string_view key) {
    const double number = required_number(key);
    if (number == std::trunc(number) && std::abs(number) <= INT32_MAX) {
      return static_cast<std::int32_t>(number);
    }
    fail(key, "a whole number");
    return 0;
  }

  Time required_time(std::string_view key) {
    const std::optional<Time> time = parse_time(text(key));
    if (!time) fail(key, "a time with its zone, such as 2024-07-15T15:39:33Z");
    return time.value_or(Time{});
  }

  void fail(std::string_view key, std::string_view wanted) {
    if (error_) return;
    const std::optional<dom::element> value = find(key);
    error_ =
        Error{value ? fmt::format("{} is {}, not {}", key, quoted(simdjson::minify(*value)), wanted)
                    : fmt::format("{} is missing", key)};
  }

 private:
  dom::element object_;
  std::optional<Error> error_;
};

/// The elements of an array; none for anything else.
std::vector<dom::element> elements(const std::optional<dom::element>& list) {
  std::vector<dom::element> found;
  if (!list || !list->is_array()) return found;
  for (const dom::element element : dom::array(*list)) found.push_back(element);
  return found;
}

template <class Record>
std::optional<Error> keep(Record record, const Fields& fields, std::vector<Record>& list) {
  if (auto error = fields.error() ? fields.error() : transit::check(record)) return error;
  if (list.size() >= max_records) return Error{fmt::format("past {} records", max_records)};
  list.push_back(std::move(record));
  return std::nullopt;
}

std::optional<Error> read_prediction(Fields fields, Records& out) {
  return keep(Arrival{.line_id = fields.required_text("lineId"),
                      .line_name = fields.text("lineName"),
                      .mode = fields.text("modeName"),
                      .stop_id = fields.required_text("naptanId"),
                      .stop_name = fields.text("stationName"),
                      .platform = fields.text("platformName"),
                      .direction = fields.text("direction"),
                      .destination_id = fields.text("destinationNaptanId"),
                      .destination_name = fields.text("destinationName"),
                      .vehicle_id = fields.text("vehicleId"),
                      .measured_at = fields.required_time("timestamp"),
                      .expected_at = parse_time(fields.text("expectedArrival")),
                      .wait_s = fields.required_integer("timeToStation")},
              fields, out.arrivals);
}

/// Gives all of a line's statuses or none.
std::optional<Error> read_line(Fields line, Records& out) {
  const LineStatus common{line.required_text("id"), line.text("name"), line.text("modeName")};
  const std::vector<dom::element> statuses = elements(line.find("lineStatuses"));
  if (statuses.empty()) line.fail("lineStatuses", "the statuses that a /Status URL gives");
  if (line.error()) return line.error();

  const std::size_t before = out.line_statuses.size();
  for (const dom::element element : statuses) {
    Fields fields(element);
    LineStatus status = common;
    status.severity = fields.required_integer("statusSeverity");
    status.description = fields.text("statusSeverityDescription");
    status.reason = fields.text("reason");
    if (auto error = keep(std::move(status), fields, out.line_statuses)) {
      out.line_statuses.resize(before);
      return error;
    }
  }
  return std::nullopt;
}

std::optional<Error> read_stop_point(Fields fields, Records& out) {
  Stop stop{fields.text("id"), fields.required_text("commonName"), fields.text("stationNaptan")};
  if (stop.stop_id.empty() || !fields.text("naptanId").empty()) {
    stop.stop_id = fields.required_text("naptanId");
  }
  const double latitude = fields.required_number("lat");
  stop.place = transit::place_at(latitude, fields.required_number("lon"));
  for (const dom::element mode : elements(fields.find("modes"))) {
    if (!mode.is_string()) continue;
    if (!stop.modes.empty()) stop.modes += ',';
    stop.modes += mode.get_string().value_unsafe();
  }
  return keep(std::move(stop), fields, out.stops);
}

class TflParser final : public Parser {
 public:
  using Read = std::optional<Error> (*)(Fields, Records&);

  /// `page` is the key under which a paged reply has its objects.
  explicit TflParser(Read read, std::string_view page = {}) : read_(read), page_(page) {}

  void parse(std::string_view payload, const Context& context, Parsed& out) override {
    RejectList rejects(context, out);
    if (rejects.refuse_wide_text(payload)) return;
    dom::parser json;
    std::size_t number = 0;
    const auto reject = [&](std::string reason, std::string_view bytes) {
      rejects.add(std::move(reason), fmt::format("element {}", number), bytes);
    };
    for (std::size_t at = skip_to_record(payload, 0); at < payload.size();) {
      const std::size_t end = find_record_end(payload, at).end;
      const std::string_view bytes = payload.substr(at, end - at);
      at = skip_to_record(payload, end);
      ++number;

      dom::element object;
      if (!bytes.starts_with('{') || json.parse(bytes.data(), bytes.size()).get(object) != 0) {
        reject("not a whole JSON object in UTF-8: " + quoted(bytes, 200), bytes);
        continue;
      }
      const Fields fields(object);
      if (const auto page = page_.empty() ? std::nullopt : fields.find(page_);
          page && page->is_array()) {
        for (const dom::element item : elements(page)) {
          if (auto error = read_(Fields(item), out.records)) {
            reject(error->message, simdjson::minify(item));
          }
        }
      } else if (auto error = read_(fields, out.records)) {
        const std::string said = fields.text("message");
        reject(said.empty() ? error->message : "TfL answered " + quoted(said, 200), bytes);
      }
    }
    // A line that is closed for the night has no predictions, but its feed is alive.
    if (number == 0 && read_ == read_prediction && context.trusted_now) {
      out.records.snapshots.push_back({.measured_at = *context.trusted_now});
    }
  }

  std::size_t whole_records(std::string_view bytes) override { return whole_json_records(bytes); }

 private:
  Read read_;
  std::string_view page_;
};

}  // namespace

std::unique_ptr<Parser> make_tfl_arrivals_parser(const FormatOptions& /*options*/) {
  return std::make_unique<TflParser>(read_prediction);
}
std::unique_ptr<Parser> make_tfl_status_parser(const FormatOptions& /*options*/) {
  return std::make_unique<TflParser>(read_line);
}
std::unique_ptr<Parser> make_tfl_stops_parser(const FormatOptions& /*options*/) {
  return std::make_unique<TflParser>(read_stop_point, "stopPoints");
}

}  // namespace waybill::formats
