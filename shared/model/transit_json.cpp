#include "shared/model/transit_json.hpp"

#include "shared/model/transit_fields.hpp"

namespace waybill {
namespace {

template <class Value>
void write(JsonWriter& json, std::string_view name, const Value& value) {
  json.field(name, value);
}

void write(JsonWriter& json, std::string_view name, const std::string& text) {
  if (!text.empty()) json.field(name, text);
}

void write(JsonWriter& json, std::string_view name, const bool& flag) {
  if (flag) json.field(name, true);
}

void write(JsonWriter& json, std::string_view name,
           const std::optional<std::chrono::sys_days>& day) {
  if (day) json.field(name, format_time(*day).substr(0, sizeof "YYYY-MM-DD" - 1));
}

void write(JsonWriter& json, std::string_view /*name*/, const std::optional<Coordinates>& place) {
  if (!place) return;
  json.field("latitude", place->latitude_e7 / 1e7).field("longitude", place->longitude_e7 / 1e7);
}

template <class Part>
void write(JsonWriter& json, std::string_view name, const std::vector<Part>& parts) {
  write_parts(json.key(name), parts);
}

template <class Record>
void write_all(JsonWriter& json, const Record& record) {
  transit::for_each_field<Record>(
      [&](const auto& field) { write(json, field.name, record.*field.member); });
}

template <class Part>
void write_array(JsonWriter& json, std::span<const Part> parts) {
  json.begin_array();
  for (const Part& part : parts) {
    write_all(json.begin_object(), part);
    json.end_object();
  }
  json.end_array();
}

}  // namespace

void write_fields(JsonWriter& json, const Delay& delay) {
  write_all(json.field("kind", delay.cancelled ? "cancellation" : "delay"), delay);
}
void write_fields(JsonWriter& json, const Arrival& arrival) {
  write_all(json.field("kind", "arrival"), arrival);
}
void write_fields(JsonWriter& json, const LineStatus& status) {
  write_all(json.field("kind", "line_status"), status);
}
void write_fields(JsonWriter& json, const Stop& stop) {
  write_all(json.field("kind", "stop"), stop);
}
void write_fields(JsonWriter& json, const ServiceAlert& alert) {
  write_all(json.field("kind", "service_alert"), alert);
}
void write_fields(JsonWriter& json, const Snapshot& snapshot) {
  write_all(json.field("kind", "snapshot"), snapshot);
}

void write_parts(JsonWriter& json, std::span<const ServiceAlert::Period> periods) {
  write_array(json, periods);
}
void write_parts(JsonWriter& json, std::span<const ServiceAlert::Subject> subjects) {
  write_array(json, subjects);
}

}  // namespace waybill
