#include "shared/model/record_json.hpp"

namespace waybill {

void write_fields(JsonWriter& json, const Reading& reading) {
  json.field("kind", "reading");
  json.field("vehicle_id", reading.vehicle_id).field("measured_at", reading.measured_at);
  for (const SignalInfo& about : catalogue) {
    const auto value = reading.signals.get(about.signal);
    if (value && about.signal == Signal::ignition) {
      json.field(about.name, *value != 0);
    } else {
      json.field(about.name, value);
    }
  }
  if (!reading.extra.empty()) write_extra(json.key("extra"), reading.extra);
}

void write_fields(JsonWriter& json, const Reject& reject) {
  json.field("kind", "reject").field("reason", reject.reason);
  json.field("where", reject.where.empty() ? "the whole payload" : reject.where);
}

void write_extra(JsonWriter& json, std::span<const Extra> extra) {
  json.begin_object();
  for (const Extra& signal : extra) {
    std::visit([&](const auto& value) { json.field(signal.name, value); }, signal.value);
  }
  json.end_object();
}

void append_json_lines(std::string& out, const Records& records) {
  records.for_each([&]<class Record>(const Record& record) {
    if (std::is_same_v<Record, Snapshot>) return;
    JsonWriter json(out);
    write_fields(json.begin_object(), record);
    json.end_object();
    out += '\n';
  });
}

}  // namespace waybill
