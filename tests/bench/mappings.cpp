// bench-mappings FORMAT FILE [MAPPING] prints, as a JSON object, how many readings a CPU-second
// pass through each step from a payload to a parcel and back, and through the libraries alone.
// The file is one payload, which is worked on again and again.
#include <fmt/core.h>
#include <malloc.h>
#include <simdjson.h>

#include <ctime>

#include "shared/formats/formats.hpp"
#include "shared/runtime/files.hpp"
#include "shared/wire/compression.hpp"

namespace {

template <class Work>
double rounds_a_second(Work work) {
  const std::clock_t start = std::clock();
  double rounds = 0;
  double seconds = 0;
  for (; seconds < 0.15; ++rounds) {
    work();
    seconds = static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
  }
  return rounds / seconds;
}

}  // namespace

int main(int argc, char** argv) {
  using namespace waybill;
  if (argc < 3) return 2;
  ::mallopt(M_MMAP_THRESHOLD, 32 << 20);  // Page faults are no part of any step.
  ::mallopt(M_TRIM_THRESHOLD, 64 << 20);
  const auto parser = formats::make_parser({.format = argv[1], .mapping = argc > 3 ? argv[3] : ""});
  const std::string payload = read_file(argv[2]);
  formats::Parsed parsed;
  const double parse = rounds_a_second([&] {
    parsed.records.clear();
    parser->parse(payload, {.vehicle_id = "VAN-1"}, parsed);
  });

  Batch batch{.source = "bench", .format = argv[1], .records = std::move(parsed.records)};
  RecordNumber number = 0;
  batch.records.for_each([&](auto& record) { record.stamp = {++number, Time{}}; });
  wire::Parcel parcel;
  const double pack = rounds_a_second([&] { parcel = *wire::pack(RunId{1}, batch); });
  const double unpack = rounds_a_second([&] { batch = std::move(*wire::unpack(parcel)); });

  const double zstd = rounds_a_second([&] {
    std::string frame;
    wire::append_frame(frame, payload, wire::Effort::fast);
  });
  simdjson::dom::parser json;
  const simdjson::padded_string padded(payload);
  const double simdjson = rounds_a_second([&] {
    for (const auto document : json.parse_many(padded, std::max<std::size_t>(padded.size(), 32))) {
      if (document.error() != simdjson::SUCCESS) break;
    }
  });

  const auto count = static_cast<double>(batch.records.readings.size());
  fmt::print(R"({{"parse": {}, "pack": {}, "unpack": {}, "zstd": {}, "simdjson": {}}})",
             parse * count, pack * count, unpack * count, zstd * count, simdjson * count);
}
