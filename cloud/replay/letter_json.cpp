#include "cloud/replay/letter_json.hpp"

#include <boost/algorithm/hex.hpp>

#include "cloud/archive/record_lines.hpp"
#include "shared/model/text.hpp"

namespace waybill::cloud {

void write_fields(JsonWriter& json, const DeadLetterRow& row) {
  const auto& [letter, provenance] = row;
  const auto text = [&](const char* name, const std::string& value) {
    if (!value.empty()) json.field(name, value);
  };
  json.field("kind", letter_kinds.at(static_cast<std::size_t>(letter.kind)));
  text("gateway_id", provenance.gateway);
  text("source", letter.source);
  text("format", letter.format);
  text("vehicle_id", letter.vehicle_id);
  text("reason", letter.reason);
  text("place", letter.place);
  if (letter.run != RunId::none) json.field("run", format_run(letter.run));
  if (letter.number != 0) json.field("number", letter.number);
  if (letter.accepted_at != Time{}) json.field("accepted_at", letter.accepted_at);
  json.field("received_at", provenance.received_at);
  if (is_text(letter.payload)) {
    text("payload", letter.payload);
  } else {
    text("payload_hex", boost::algorithm::hex_lower(letter.payload));
  }
}

}  // namespace waybill::cloud
