// Prints the median seconds that one parse of a GTFS-Realtime file takes, and its measurements.
#include <fmt/core.h>

#include <algorithm>
#include <chrono>

#include "shared/formats/formats.hpp"
#include "shared/runtime/files.hpp"

int main(int argc, char** argv) {
  using namespace waybill;
  if (argc != 2) return 2;
  const std::string payload = read_file(argv[1]);
  const auto parser = formats::make_parser({.format = "gtfs-rt"});
  std::vector<std::chrono::duration<double>> times;
  std::size_t delays = 0;
  for (int run = 0; run < 31; ++run) {
    const auto start = std::chrono::steady_clock::now();
    formats::Parsed parsed;
    parser->parse(payload, {}, parsed);
    delays = parsed.records.delays.size();
    times.emplace_back(std::chrono::steady_clock::now() - start);
  }
  std::ranges::sort(times);
  fmt::print("{} {}\n", times[times.size() / 2].count(), delays);
}
