#include "tests/fuzz/contract.hpp"

#include <fmt/core.h>
#include <simdjson.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "shared/model/record_json.hpp"
#include "shared/model/text.hpp"
#include "shared/wire/compression.hpp"
#include "shared/wire/dead_letter.hpp"
#include "shared/wire/telemetry.hpp"
#include "shared/wire/transit.hpp"

namespace waybill::fuzz {
namespace {

constexpr Time now = from_unix_ms(1'800'000'000'000);
constexpr RunId run{7};

/// Set while the seeds of the wire targets are made, from what the other targets' seeds give.
const char* const seed_folder = std::getenv("WAYBILL_FUZZ_SOW");

void sow(std::string_view target, std::string_view seed) {
  if (seed_folder == nullptr) return;
  const std::string name = std::to_string(std::hash<std::string_view>()(seed));
  std::ofstream(std::filesystem::path(seed_folder) / target / name, std::ios::binary) << seed;
}

void sow_parcel(const wire::Parcel& parcel) {
  auto cargo = wire::decompress(parcel.body, wire::max_unpacked_bytes);
  sow("parcel", static_cast<char>(parcel.count) + std::string(cargo->data(), cargo->size()));
  const wire::RunState state{.run = run,
                             .source = "source",
                             .accepted = parcel.count + 2,
                             .held = {{1, parcel.count}},
                             .evicted = {{{parcel.count + 1, parcel.count + 2}, now, now}}};
  sow("envelope", wire::encode(wire::Shipment{wire::Token{1}, {state}, {parcel}, 1, "notice"}));
  sow("envelope", wire::encode(wire::Receipt{wire::Token{1}, now}));
}

template <class T>
T require_value(Result<T> result, std::source_location where = std::source_location::current()) {
  if (!result) require(false, result.error().message, where);
  return std::move(*result);
}

/// The wire keeps the order of neither readings nor extras.
void put_in_order(std::vector<Reading>& readings) {
  std::ranges::sort(readings, {}, [](const Reading& reading) { return reading.stamp.number; });
  for (Reading& reading : readings) std::ranges::sort(reading.extra, {}, &Extra::name);
}

void check_json(const Records& records) {
  static simdjson::dom::parser parser;
  std::string lines;
  append_json_lines(lines, records);
  for (std::string_view rest = lines; !rest.empty();) {
    const std::string_view line = rest.substr(0, rest.find('\n'));
    require(parser.parse(line.data(), line.size()).is_object(), line);
    rest.remove_prefix(line.size() + 1);
  }
}

void check_parcel(const Batch& batch) {
  const wire::Parcel parcel = require_value(wire::pack(run, batch));
  Batch back = require_value(wire::unpack(parcel));
  put_in_order(back.records.readings);
  require(back == batch, "a parcel unpacks equal");
  if (seed_folder != nullptr) sow_parcel(parcel);
}

void check_telemetry(Reading reading) {
  if (!is_printable(reading.measured_at)) return;  // The cloud makes a dead letter of it first.
  reading.stamp = {};
  reading.gateway_timed = false;
  const wire::Stretch stretch{{&reading, 1}, Duration(reading.extra.size() % 2)};
  const std::string value = wire::encode_telemetry("source", {&stretch, 1});
  std::vector<Reading> back = require_value(wire::decode_telemetry(value)).readings;
  put_in_order(back);
  require(back == std::vector{reading}, "telemetry decodes equal");
  sow("kafka", value);
}

void check_dead_letter(const Reject& reject) {
  const wire::DeadLetter letter{
      .run = run, .reason = reject.reason, .place = reject.where, .payload = reject.payload};
  const std::string value = wire::encode(letter);
  require(require_value(wire::decode_dead_letter(value)) == letter, "a dead letter decodes equal");
  sow("kafka", value);
}

void check_transit(Records records) {
  records.readings.clear();
  records.rejects.clear();
  records.for_each([](auto& record) { record.stamp.number = 0; });
  Records back;
  for (const std::string& value : wire::encode_transit("source", records)) {
    back.append(require_value(wire::decode_transit(value)).records);
    sow("kafka", value);
  }
  require(back == records, "transit records decode equal");
}

/// As a file is read that has grown to half its size, and then to all of it.
void parse_in_pieces(formats::Parser& parser, std::string_view file,
                     const formats::Context& context, formats::Parsed& out) {
  const std::string_view head = file.substr(0, file.size() / 2);
  const std::optional<std::size_t> preamble = parser.preamble(head);
  if (!preamble) return;
  require(*preamble <= head.size(), "the preamble lies within the bytes");
  const std::size_t end = *preamble + parser.whole_records(head.substr(*preamble));
  require(end <= head.size(), "whole records lie within the bytes");
  if (end == *preamble) return;
  parser.parse(file.substr(0, end), context, out);
  parser.parse(std::string(file.substr(0, *preamble)).append(file.substr(end)), context, out);
}

}  // namespace

void require(bool holds, std::string_view claim, std::source_location where) {
  if (holds) return;
  fmt::print(stderr, "BREACH at {}:{}: {}\n", where.file_name(), where.line(), claim);
  std::abort();
}

void check_records(Records records) {
  if (records.empty()) return;
  RecordNumber number = 0;
  records.for_each([&](auto& record) { record.stamp = {++number, now}; });
  put_in_order(records.readings);
  check_json(records);
  Batch batch{.source = "source", .format = "format", .records = std::move(records)};
  check_parcel(batch);
  if (!batch.records.readings.empty()) check_telemetry(batch.records.readings.back());
  if (!batch.records.rejects.empty()) check_dead_letter(batch.records.rejects.back());
  check_transit(std::move(batch.records));
}

void check_parser(formats::Parser& parser, std::string_view payload) {
  // The length picks the context, so that the input needs no field for it.
  formats::Context context{.vehicle_id = payload.size() % 8 == 0 ? "" : "VAN", .now = now};
  if (payload.size() % 4 == 1) context.trusted_now = now;
  formats::Parsed out;
  parser.parse(payload, context, out);
  if (payload.size() % 4 == 2 && !parser.needs_whole_file()) {
    parse_in_pieces(parser, payload, context, out);
  }
  parser.finish(context, out);
  require(is_text(out.first_left_out), "what is logged is text");
  check_records(std::move(out.records));
}

}  // namespace waybill::fuzz
