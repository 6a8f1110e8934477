// Prints how many records a parser reads per CPU-second: bench-mappings FORMAT FILE [MAPPING].
// The file is one payload, which is parsed again and again.
#include <fmt/core.h>

#include <ctime>

#include "shared/formats/formats.hpp"
#include "shared/runtime/files.hpp"

int main(int argc, char** argv) {
  using namespace waybill;
  if (argc < 3) return 2;
  const auto parser = formats::make_parser({.format = argv[1], .mapping = argc > 3 ? argv[3] : ""});
  const std::string payload = read_file(argv[2]);
  formats::Parsed parsed;
  double readings = 0;
  const std::clock_t start = std::clock();
  const auto seconds = [&] { return static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC; };
  while (seconds() < 0.5) {
    parser->parse(payload, {.vehicle_id = "VAN-1"}, parsed);
    readings += static_cast<double>(parsed.records.readings.size());
    parsed.records.clear();
  }
  fmt::print("{:.0f}\n", readings / seconds());
  return 0;
}
