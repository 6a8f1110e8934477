// Drives the real buffer and uplink on virtual time, with one commit for each row of a 1 Hz trace.
// Arguments: a CSV trace, its mapping, the interval (or "offline"), the seconds to drive.
// Prints one JSON object.
#include <fmt/core.h>

#include "edge/uplink/uplink.hpp"
#include "shared/formats/formats.hpp"
#include "shared/runtime/files.hpp"
#include "tests/unit/edge/fake_machine.hpp"
#include "tests/unit/temporary_folder.hpp"

namespace waybill::edge {
namespace {

struct PerfectLink final : Link {
  std::vector<wire::Token> unanswered;

  void send(wire::Lane lane, std::string_view message) override {
    if (lane == wire::Lane::shipments) unanswered.push_back(*wire::read_token(message));
  }
  void reconnect() override {}
};

/// A field of /proc/self/io or /proc/self/status.
std::uint64_t own_figure(const char* file, std::string_view name) {
  const std::string text = read_file(std::string("/proc/self/") + file);
  return std::stoull(text.substr(text.find(name) + name.size()));
}

void drive(const std::vector<Reading>& trace, std::optional<Duration> interval, std::size_t count) {
  const TemporaryFolder folder;
  FakeMachine machine;
  GatewayClock clock(machine);
  Buffer buffer({.path = folder.path() / "buffer.db"}, clock, random_id);
  PerfectLink link;
  Uplink uplink(buffer, clock, link, {.interval = interval.value_or(1s)}, random_id);
  const auto exchange = [&] {
    uplink.poll();
    for (const wire::Token token : std::exchange(link.unanswered, {})) {
      uplink.receive(wire::encode(wire::Receipt{token, machine.true_now()}));
    }
  };

  if (interval) uplink.connected();
  const std::uint64_t written_before = own_figure("io", "wchar:");
  const std::uint64_t flushed_before = own_figure("io", "\nwrite_bytes:");
  for (std::size_t second = 0; second < count; ++second) {
    machine.uptime += 1s;
    Batch batch{.source = "onboard", .format = "onboard"};
    batch.records.readings.push_back(trace[second % trace.size()]);
    batch.records.readings.back().measured_at = clock.now();
    if (const auto refusal = buffer.append({&batch, 1}, Retention::evictable)) {
      throw std::runtime_error(refusal->reason);
    }
    exchange();
    buffer.maintain();
  }
  const std::uint64_t written = own_figure("io", "wchar:") - written_before;
  const std::uint64_t flushed = own_figure("io", "\nwrite_bytes:") - flushed_before;
  std::uint64_t on_disk = 0;
  for (const auto& entry : std::filesystem::directory_iterator(folder.path())) {
    on_disk += entry.file_size();
  }

  if (!interval) uplink.connected();
  uplink.hurry();
  while (!uplink.is_drained()) exchange();
  fmt::print(
      R"({{"sent": {}, "shipments": {}, "written": {}, "flushed": {}, "on_disk": {}, "peak_kb": {}}})",
      uplink.totals().bytes, uplink.totals().shipments, written, flushed, on_disk,
      own_figure("status", "VmHWM:"));
}

}  // namespace
}  // namespace waybill::edge

int main(int argc, char** argv) {
  using namespace waybill;
  if (argc != 5) return 2;
  formats::Parsed parsed;
  formats::make_parser({.format = "csv", .mapping = argv[2]})
      ->parse(read_file(argv[1]), {.vehicle_id = "van-1"}, parsed);
  edge::drive(parsed.records.readings, parse_duration(argv[3]), std::stoul(argv[4]));
}
