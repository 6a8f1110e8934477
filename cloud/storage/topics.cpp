#include "cloud/storage/topics.hpp"

#include <charconv>

#include "shared/model/text.hpp"

namespace waybill::cloud {

kafka::Headers to_headers(const Provenance& provenance) {
  kafka::Headers headers{{"gateway", provenance.gateway},
                         {"received_at", std::to_string(unix_ms(provenance.received_at))}};
  if (provenance.pass != Pass::first) {
    headers.emplace_back("pass", provenance.pass == Pass::replay ? "replay" : "replace");
  }
  return headers;
}

Result<Provenance> read_provenance(const kafka::Headers& headers) {
  Provenance provenance;
  for (const auto& [name, value] : headers) {
    if (name == "gateway") {
      provenance.gateway = value;
    } else if (name == "received_at") {
      std::int64_t ms = 0;
      const char* end = value.data() + value.size();
      if (std::from_chars(value.data(), end, ms).ptr == end) {
        provenance.received_at = from_unix_ms(ms);
      }
    } else if (name == "pass") {
      if (value != "replay" && value != "replace") return Error{"unknown pass " + quoted(value)};
      provenance.pass = value == "replay" ? Pass::replay : Pass::replace;
    }
  }
  if (!is_plain_name(provenance.gateway)) {
    return Error{"the header `gateway` is missing, or is not a gateway's name"};
  }
  if (provenance.received_at <= Time{} || !is_printable(provenance.received_at)) {
    return Error{"the header `received_at` is missing, or is not a time in Unix milliseconds"};
  }
  return provenance;
}

}  // namespace waybill::cloud
