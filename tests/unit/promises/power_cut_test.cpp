#include <fmt/core.h>

#include <catch2/catch.hpp>
#include <set>

#include "tests/unit/edge/fake_machine.hpp"
#include "tests/unit/promises/disk.hpp"
#include "tests/unit/promises/unpacker.hpp"

namespace waybill::promises {
namespace {

using namespace edge;

/// Small, so that the write-ahead log is checkpointed and reused many times.
constexpr std::uint64_t quota = 128'000;
constexpr std::int64_t lines_in_file = 60;
constexpr std::int64_t lines_in_commit = 2;

/// A gateway that reads a file, ships some of it, merges the rest, and is stopped and started.
class Shift {
 public:
  explicit Shift(std::uint64_t seed) : chance_(seed, 0) {}

  /// Returns whether the power failed, which it does at that change to the disk.
  bool work_until(std::uint64_t change) {
    disk_.stop_after(change);
    try {
      while (!disk_.has_stopped() && acknowledged_ < lines_in_file) read_some();
    } catch (const std::runtime_error&) {
      if (!disk_.has_stopped()) throw;
    }
    const bool failed = disk_.has_stopped();
    disk_.resume_after_power_cut();
    return failed;
  }

  void finish() {
    while (acknowledged_ < lines_in_file) read_some();
    Buffer buffer(disk_.buffer(quota), clock_, ids_);
    cloud_.drain(buffer, machine_.true_now());
    expect(std::ssize(stored_) == lines_in_file, "a line is missing");
    // A line that was read twice would have two numbers.
    expect(cloud_.audit().totals == cloud::Totals{lines_in_file, lines_in_file},
           "the audit does not count each line once");
  }

 private:
  /// From one start of the agent to its stop.
  void read_some() {
    Buffer buffer(disk_.buffer(quota), clock_, ids_);
    std::int64_t line = std::stoll("0" + buffer.bookmark("log"));
    expect(line >= acknowledged_, "an acknowledged commit was lost");
    acknowledged_ = line;
    for (int commit = 1; commit <= 12 && line < lines_in_file; ++commit) {
      machine_.uptime += 1s;
      Batch batch{.source = "log", .format = "csv"};
      for (int i = 0; i < lines_in_commit; ++i) {
        batch.records.readings.push_back(
            {.vehicle_id = "V1", .measured_at = noon - 1h + ++line * 1s});
        batch.records.readings.back().signals.set_steps(Signal::odometer_km, line);
      }
      if (buffer.append({&batch, 1}, Retention::kept, {{"log", std::to_string(line)}})) {
        return expect(disk_.has_stopped(), "a commit was refused");
      }
      acknowledged_ = line;
      buffer.maintain();
      if (commit % 7 == 0 && !disk_.has_stopped()) cloud_.drain(buffer, machine_.true_now());
    }
    buffer.close_runs();
  }

  sim::Chance chance_;
  Disk disk_{chance_};
  FakeMachine machine_;
  GatewayClock clock_{machine_};
  Chance ids_ = [this] { return ++last_id_; };
  std::uint64_t last_id_ = 0;
  std::int64_t acknowledged_ = 0;
  std::set<Time> stored_;
  Unpacker cloud_{.store = [this](const Reading& reading) { stored_.insert(reading.measured_at); }};
};

TEST_CASE("wherever the power fails, the agent starts and has all that it acknowledged",
          "[power]") {
  std::uint64_t cuts = 0;
  for (std::uint64_t pass = 0; cuts < 2'000; ++pass) {
    for (std::uint64_t change = 0;; ++change) {
      INFO("pass " << pass << ", change " << change);
      Shift shift(pass << 32 | change);
      if (!shift.work_until(change)) break;
      // Again, while it recovers from the first or soon after.
      cuts += shift.work_until((change + pass) % 23) ? 2 : 1;
      REQUIRE_NOTHROW(shift.finish());
    }
  }
  fmt::print("{} power cuts\n", cuts);
}

}  // namespace
}  // namespace waybill::promises
