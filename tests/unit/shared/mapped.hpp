#pragma once

#include <catch2/catch.hpp>
#include <string>
#include <string_view>

#include "shared/formats/mapping/parsers.hpp"

namespace waybill::test {

inline formats::Parsed parse_whole(formats::Parser& parser, std::string_view payload) {
  const formats::Context context{.vehicle_id = "OUTSIDE", .now = from_unix_ms(42)};
  formats::Parsed out;
  parser.parse(payload, context, out);
  parser.finish(context, out);
  return out;
}

/// Reads a file as the agent does, as if it arrived `step` bytes at a time.
inline formats::Parsed parse_in_pieces(formats::Parser& parser, std::string_view file,
                                       std::size_t step) {
  formats::Context context{.vehicle_id = "OUTSIDE"};
  formats::Parsed out;
  std::string buffer;
  std::optional<std::size_t> preamble;
  for (std::size_t at = 0; at < file.size(); at += step) {
    buffer += file.substr(at, step);
    if (!preamble) preamble = parser.preamble(buffer);
    const std::size_t whole = preamble ? parser.whole_records(buffer.substr(*preamble)) : 0;
    if (whole == 0) continue;
    parser.parse(buffer.substr(0, *preamble + whole), context, out);
    for (const char c : buffer.substr(*preamble, whole)) context.lines_skipped += c == '\n';
    buffer.erase(*preamble, whole);
  }
  parser.parse(buffer, context, out);
  parser.finish(context, out);
  return out;
}

inline Reading only_reading(const formats::Parsed& parsed) {
  INFO((parsed.records.rejects.empty() ? "" : parsed.records.rejects[0].reason));
  REQUIRE(parsed.records.rejects.empty());
  REQUIRE(parsed.records.readings.size() == 1);
  return parsed.records.readings[0];
}

inline std::string only_reason(const formats::Parsed& parsed) {
  REQUIRE(parsed.records.readings.empty());
  REQUIRE(parsed.records.rejects.size() == 1);
  return parsed.records.rejects[0].reason;
}

}  // namespace waybill::test
