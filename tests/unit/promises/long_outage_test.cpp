#include <fmt/core.h>
#include <malloc.h>

#include <catch2/catch.hpp>

#include "shared/runtime/system.hpp"
#include "sim/fleet/makers.hpp"
#include "tests/unit/edge/fake_machine.hpp"
#include "tests/unit/promises/disk.hpp"
#include "tests/unit/promises/setting.hpp"
#include "tests/unit/promises/unpacker.hpp"

namespace waybill::promises {
namespace {

using namespace edge;

/// The same drive each time, so that what is stored can be checked without keeping a copy.
class Drive {
 public:
  Reading next() {
    vehicle_.drive_one_second();
    return {"V1", now_ += 1s, sim::sense(vehicle_.condition(), sensors_)};
  }

 private:
  sim::Vehicle vehicle_{sim::Chance(1, 1)};
  sim::Chance sensors_{1, 2};
  Time now_ = noon;
};

/// A vehicle that commits one reading a second, with no link.
struct Outage {
  Outage(Duration length, std::uint64_t quota) : buffer(disk.buffer(quota), clock, random_id) {
    for (Drive drive; machine.true_now() < noon + length;) {
      machine.uptime += 1s;
      Batch batch{.source = "onboard", .format = "onboard"};
      batch.records.readings.push_back(drive.next());
      expect(!buffer.append({&batch, 1}, Retention::evictable), "a commit was refused");
      buffer.maintain();
      largest = std::max(largest, disk.used());
    }
  }

  sim::Chance chance{1, 0};
  Disk disk{chance};
  FakeMachine machine;
  GatewayClock clock{machine};
  Buffer buffer;
  std::uint64_t largest = 0;  ///< On disk.
};

void expect_next(Drive& drive, const Reading& stored) {
  const Reading driven = drive.next();
  expect(stored.measured_at == driven.measured_at && stored.signals == driven.signals,
         "a stored reading is not the next that was driven");
}

std::int64_t heap_bytes() {
  const auto heap = ::mallinfo2();
  return static_cast<std::int64_t>(heap.uordblks + heap.hblkhd);
}

TEST_CASE("a long outage takes 50 MB a month at most, and drains with flat memory", "[long]") {
  const std::chrono::hours length(setting("WAYBILL_OUTAGE_HOURS", 24));
  Outage outage(length, 1'000'000'000);
  constexpr std::uint64_t log_and_unmerged = 2'000'000;
  CHECK(outage.largest <= 48'000'000 * length / 720h + log_and_unmerged);

  Drive drive;
  std::uint64_t stored = 0;
  const std::int64_t before = heap_bytes();
  std::int64_t growth = 0;
  Unpacker cloud{.store = [&](const Reading& reading) {
    expect_next(drive, reading);
    if (++stored % 1'000 == 0) growth = std::max(growth, heap_bytes() - before);
  }};
  cloud.drain(outage.buffer, outage.machine.true_now());
  CHECK(std::chrono::seconds(stored) == length);
  CHECK(cloud.audit().totals == cloud::Totals{stored, stored});
  CHECK(growth < 10'000'000);
  fmt::print("{} hours offline: {:.1f} MB on disk, and {:.1f} MB of heap to drain them\n",
             length.count(), static_cast<double>(outage.largest) / 1e6,
             static_cast<double>(growth) / 1e6);
}

TEST_CASE("past the quota, the audit names exactly what was evicted", "[long]") {
  constexpr std::uint64_t quota = 400'000;
  Outage outage(24h, quota);
  CHECK(outage.largest <= quota);

  std::vector<Reading> stored;
  Unpacker cloud{.store = [&](const Reading& reading) { stored.push_back(reading); }};
  cloud.drain(outage.buffer, outage.machine.true_now());
  const std::uint64_t all = 24h / 1s;
  const std::uint64_t lost = all - stored.size();
  REQUIRE((lost > 0 && lost < all));

  Drive drive;
  for (std::uint64_t second = 0; second < lost; ++second) drive.next();
  for (const Reading& reading : stored) expect_next(drive, reading);
  const cloud::AuditReport audit = cloud.audit();
  CHECK(audit.totals == cloud::Totals{.accepted = all, .delivered = all - lost, .evicted = lost});
  REQUIRE(audit.evicted.size() == 1);
  CHECK(audit.evicted[0].cause == "quota");
  CHECK(audit.evicted[0].records == cloud::Span{1, lost, noon + 1s, stored[0].measured_at - 1s});
}

}  // namespace
}  // namespace waybill::promises
