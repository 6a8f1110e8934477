#include <sqlite3.h>
#include <unistd.h>

#include "edge/buffer/packing.hpp"
#include "shared/runtime/files.hpp"
#include "tests/unit/edge/gateway_rig.hpp"

namespace waybill::edge {
namespace {

using Catch::Contains;
using Cause = wire::Loss::Cause;

/// While it lives, SQLite's writes fail as on a full disk, after `allowed` of them.
class FullDisk {
 public:
  explicit FullDisk(int allowed = 0) {
    writes_left = allowed;
    REQUIRE(vfs_->xGetSystemCall(vfs_, "pwrite64") != nullptr);
    vfs_->xSetSystemCall(vfs_, "pwrite64", reinterpret_cast<sqlite3_syscall_ptr>(write));
  }
  ~FullDisk() { vfs_->xSetSystemCall(vfs_, "pwrite64", nullptr); }

 private:
  static ssize_t write(int fd, const void* bytes, std::size_t size, off64_t offset) {
    if (writes_left-- > 0) return ::pwrite64(fd, bytes, size, offset);
    errno = ENOSPC;
    return -1;
  }

  static inline int writes_left = 0;
  sqlite3_vfs* vfs_ = sqlite3_vfs_find(nullptr);
};

void edit_file(const Rig& rig, const std::function<void(std::string&)>& edit) {
  std::string bytes = read_file(rig.options.path);
  edit(bytes);
  write_file(rig.options.path, bytes);
}

std::uint64_t bytes_on_disk(const Rig& rig) {
  std::uint64_t bytes = 0;
  for (const auto& entry : std::filesystem::directory_iterator(rig.folder.path())) {
    bytes += entry.file_size();
  }
  return bytes;
}

TEST_CASE("after a restart only what had no receipt is sent", "[buffer]") {
  Rig rig;
  REQUIRE(rig.append(rig.batch(10'000)));
  rig.drain();
  REQUIRE(rig.append(rig.batch(10)));
  rig.restart();
  CHECK(rig.buffer->totals().records == 10);
  rig.drain();
  CHECK(rig.cloud.readings.size() == 10'010);
  CHECK(rig.cloud.repeats == 0);
}

TEST_CASE("each start is a new run that names the last, which is closed and forgotten",
          "[buffer]") {
  Rig rig;
  REQUIRE(rig.append(rig.batch(3)));
  rig.drain();
  const RunId first = rig.cloud.runs.begin()->first;
  rig.machine.uptime += 2s;
  rig.buffer->maintain();
  rig.restart();
  REQUIRE(rig.append(rig.batch(2)));
  CHECK(rig.buffer->cargo(0).shipment.whole_manifest);
  rig.drain();
  REQUIRE(rig.cloud.runs.size() == 2);
  CHECK(rig.cloud.runs[first].closed);
  CHECK(rig.cloud.runs[first].accepted == 3);
  CHECK(rig.buffer->cargo(0).shipment.manifest.empty());

  rig.buffer->close_runs();
  rig.restart();
  const auto manifest = rig.buffer->cargo(0).shipment.manifest;
  REQUIRE(manifest.size() == 1);
  CHECK(manifest[0].predecessor == first);
  CHECK(manifest[0].accepted == 2);
}

TEST_CASE("a manifest names a run only when its parcels do not say it all", "[buffer]") {
  Rig rig;
  REQUIRE(rig.append(rig.batch(1)));
  rig.drain();
  REQUIRE(rig.append(rig.batch(1'000)));
  CHECK(rig.buffer->cargo(1).shipment.manifest.empty());
  REQUIRE(rig.append(rig.batch(1'000)));
  const auto manifest = rig.buffer->cargo(1).shipment.manifest;
  REQUIRE(manifest.size() == 1);
  CHECK(manifest[0].held == std::vector<wire::Range>{{2, 2'001}});
}

TEST_CASE("a new buffer makes itself known before it has any record", "[buffer]") {
  Rig rig;
  const wire::Shipment first = rig.buffer->cargo(0).shipment;
  CHECK(first.whole_manifest);
  REQUIRE(first.manifest.size() == 1);
  CHECK(first.manifest[0].closed);
}

TEST_CASE("a bookmark and its data are stored both or neither, wherever the write fails",
          "[buffer]") {
  for (int allowed = 0;; ++allowed) {
    Rig rig;
    REQUIRE(rig.append(rig.batch(5), Retention::kept, {{"van", "line 5"}}));
    std::optional<FullDisk> disk(allowed);
    const bool stored = rig.append(rig.batch(1'000), Retention::kept, {{"van", "line 1005"}});
    CHECK(rig.buffer->bookmark("van") == (stored ? "line 1005" : "line 5"));
    rig.buffer.reset();
    disk.reset();
    rig.restart();
    CHECK(rig.buffer->bookmark("van") == (stored ? "line 1005" : "line 5"));
    CHECK(rig.buffer->totals().records == (stored ? 1'005 : 5));
    if (stored) break;
  }
}

TEST_CASE("on a full disk senders are refused, a stream's loss is told, and the rest drains",
          "[buffer]") {
  Rig rig;
  REQUIRE(rig.append(rig.batch(100)));
  {
    const FullDisk disk;
    CHECK_FALSE(rig.append(rig.batch(5)));
    CHECK_FALSE(rig.append(rig.batch(7, "bus"), Retention::evictable));
    rig.drain();
    CHECK(rig.cloud.readings.size() == 100);
    CHECK(rig.cloud.lost(Cause::quota) == 7);
  }
  REQUIRE(rig.append(rig.batch(1)));
  rig.drain();
  CHECK(rig.cloud.readings.size() == 101);
  CHECK(rig.cloud.repeats == 0);
}

TEST_CASE("the buffer stops growing before the disk is full", "[buffer]") {
  Rig rig;
  rig.buffer->set_free_disk((4 << 20) + 100'000);
  int stored = 0;
  while (stored < 1'000 && rig.append(rig.batch(1'000))) ++stored;
  CHECK(stored > 10);
  CHECK(rig.buffer->totals().bytes < 110'000);
}

TEST_CASE("at the quota a sender is refused until a receipt makes room", "[buffer]") {
  Rig rig;
  rig.buffer->set_quota(200'000);
  std::size_t stored = 0;
  while (stored < 1'000'000 && rig.append(rig.batch(1'000))) stored += 1'000;
  CHECK(rig.buffer->totals().bytes > 100'000);
  CHECK(bytes_on_disk(rig) <= 200'000);
  rig.drain();
  CHECK(rig.append(rig.batch(1'000)));
  rig.drain();
  CHECK(rig.cloud.readings.size() == stored + 1'000);
  CHECK(rig.cloud.runs.begin()->second.accepted == stored + 1'000);
}

TEST_CASE("a stream evicts its raw copies, then its oldest, and nothing of another's", "[buffer]") {
  Rig rig;
  rig.buffer->set_quota(100'000);
  REQUIRE(rig.append(rig.batch(1'000, "pushed")));
  REQUIRE(rig.append(rig.batch(1'000, "other"), Retention::evictable));
  const auto poll = [&] {
    rig.machine.uptime += 1s;
    Batch batch = rig.batch(1'000, "polled");
    batch.raw_copies.push_back({rig.noise(10'000)});
    REQUIRE(rig.append(batch, Retention::evictable));
  };
  for (int i = 0; i < 10; ++i) poll();
  CHECK(rig.buffer->totals().raw_copies_evicted > 0);
  CHECK(rig.buffer->totals().evicted == 0);
  for (int i = 0; i < 40; ++i) poll();

  rig.restart();
  rig.drain();
  const std::size_t lost = rig.cloud.lost(Cause::quota);
  CHECK(rig.cloud.readings.size() + lost == 52'000);
  for (const auto& [id, run] : rig.cloud.runs) {
    if (run.source != "polled") {
      CHECK(run.evicted.empty());
      continue;
    }
    const Time last_lost = noon + std::chrono::seconds(lost / 1'000);
    CHECK(run.evicted == std::vector<wire::Loss>{{{1, lost}, noon + 1s, last_lost, Cause::quota}});
    CHECK(run.raw_copies_evicted + rig.cloud.raw_copies == 50);
  }
}

TEST_CASE("one-second commits are merged during an outage, and before anything is evicted",
          "[buffer]") {
  Rig rig;
  rig.buffer->set_quota(64'000);
  for (int i = 0; i < 400; ++i) {
    rig.machine.uptime += 1s;
    REQUIRE(rig.append(rig.batch(1), Retention::evictable));
  }
  CHECK(rig.buffer->totals().evicted == 0);
  rig.restart();
  rig.buffer->maintain();
  CHECK(rig.buffer->totals().parcels <= 2);
  CHECK(rig.buffer->totals().bytes < 4'000);
  rig.drain();
  CHECK(rig.cloud.readings.size() == 400);
}

TEST_CASE("a stream's commits join one parcel, until that has been shipped or shown", "[buffer]") {
  Rig rig;
  const auto commit_three = [&] {
    for (int i = 0; i < 3; ++i) REQUIRE(rig.append(rig.batch(1), Retention::evictable));
  };
  commit_three();
  CHECK(rig.buffer->totals().parcels == 1);
  const Cargo cargo = rig.buffer->cargo(64 << 10);
  commit_three();
  const Position shown = rig.buffer->read_newest(0, [](const Batch&) {});
  commit_three();
  std::size_t news = 0;
  rig.buffer->read_newest(shown, [&](const Batch& batch) { news += batch.records.size(); });
  CHECK(news == 3);

  rig.cloud.take(wire::encode(cargo.shipment));
  rig.buffer->release(cargo.cover);
  commit_three();
  rig.restart();
  CHECK(rig.buffer->totals().records == 9);
  rig.drain();
  CHECK(rig.cloud.readings.size() == 12);
  CHECK(rig.cloud.repeats == 0);
}

TEST_CASE("reports of line statuses within one second are told apart by their times", "[buffer]") {
  Rig rig;
  Batch report{.source = "tfl", .format = "tfl-status"};
  report.records.line_statuses.push_back({"victoria"});
  std::array reports{report, report};
  REQUIRE_FALSE(rig.buffer->append(reports, Retention::evictable));
  const auto stored = wire::unpack(rig.buffer->cargo(64 << 10).shipment.parcels.at(0));
  const std::vector<LineStatus>& statuses = stored->records.line_statuses;
  CHECK(statuses.at(1).stamp.accepted_at - statuses.at(0).stamp.accepted_at == 1ms);
}

TEST_CASE("a late receipt frees nothing that was merged with unsent data", "[buffer]") {
  Rig rig;
  for (int i = 0; i < 3; ++i) REQUIRE(rig.append(rig.batch(1)));
  const Cargo early = rig.buffer->cargo(1 << 20);
  CHECK(early.shipment.parcels.size() == 1);
  rig.cloud.take(wire::encode(early.shipment));
  for (int i = 0; i < 3; ++i) REQUIRE(rig.append(rig.batch(1)));
  rig.buffer->close_runs();
  rig.buffer->maintain();
  REQUIRE(rig.buffer->totals().parcels == 1);
  rig.buffer->release(early.cover);
  rig.drain();
  CHECK(rig.cloud.readings.size() == 6);
}

TEST_CASE("what is too large for one parcel is split or cut, and the cut is told", "[buffer]") {
  Rig rig;
  Batch batch = rig.batch(3);
  const std::string huge = rig.noise(9 << 20);
  batch.records.rejects.push_back({.reason = "not JSON", .payload = huge});
  batch.raw_copies = {{huge}, {"small"}};
  REQUIRE(rig.append(batch));
  rig.drain();
  CHECK(rig.cloud.readings.size() == 3);
  REQUIRE(rig.cloud.rejects.size() == 1);
  CHECK_THAT(rig.cloud.rejects[0].reason, Contains("only the first MiB"));
  CHECK(rig.cloud.raw_copies == 1);
  CHECK(rig.cloud.runs.begin()->second.raw_copies_evicted == 1);
}

TEST_CASE("a batch that was packed in parts is whole again, for another try", "[buffer]") {
  Rig rig;
  Batch batch = rig.batch(3);
  RecordNumber number = 0;
  batch.records.for_each([&](auto& record) { record.stamp.number = ++number; });
  batch.raw_copies = {{"first"}, {rig.noise(9 << 20)}, {"last"}};
  const Batch before = batch;
  CHECK(pack_all(batch, {.first = 1}, wire::Effort::fast).parcels.size() == 3);
  CHECK((batch == before));
}

TEST_CASE("a buffer whose start is zeroed is set aside, and its records are saved", "[damage]") {
  Rig rig;
  for (int i = 0; i < 20; ++i) REQUIRE(rig.append(rig.batch(700), Retention::kept, {{"van", "x"}}));
  rig.buffer.reset();
  const std::size_t zeroed = GENERATE(16, 100, 1'024, 4'096);
  edit_file(rig, [&](std::string& bytes) { bytes.replace(0, zeroed, zeroed, '\0'); });
  rig.restart();
  CHECK(std::filesystem::exists(rig.folder.path() / "buffer.db.damaged"));
  CHECK(rig.buffer->bookmark("van") == "x");
  rig.drain();
  CHECK_THAT(rig.cloud.notice, Contains("damaged"));
  CHECK(rig.cloud.readings.size() + rig.cloud.lost(Cause::damage) == 14'000);
  CHECK(rig.cloud.readings.size() >= (zeroed <= 1'024 ? 14'000 : 11'000));
}

TEST_CASE("one flipped byte loses one parcel, which is reported with its times", "[damage]") {
  Rig rig;
  const std::string marker = rig.noise(300);
  for (int i = 0; i < 3; ++i) {
    Batch batch = rig.batch(10);
    if (i == 1) batch.raw_copies.push_back({marker});
    REQUIRE(rig.append(batch));
    rig.machine.uptime += 1s;
  }
  rig.buffer.reset();
  edit_file(rig, [&](std::string& bytes) { bytes.at(bytes.find(marker.substr(100, 16))) ^= 1; });
  rig.restart();
  rig.drain();
  CHECK(rig.cloud.readings.size() == 20);
  CHECK(rig.cloud.runs.begin()->second.evicted ==
        std::vector<wire::Loss>{{{11, 20}, noon + 1s, noon + 1s, Cause::damage}});
  CHECK_THAT(rig.cloud.notice, Contains("damaged"));
}

TEST_CASE("whichever page is ruined, the buffer opens, works, and tells of any loss", "[damage]") {
  Rig sound;
  for (int i = 0; i < 30; ++i) REQUIRE(sound.append(sound.batch(i % 3 == 0 ? 500 : 1)));
  sound.buffer->close_runs();
  sound.buffer.reset();
  const std::string original = read_file(sound.options.path);
  for (std::size_t at = 0; at < original.size(); at += Tables::page_bytes) {
    CAPTURE(at);
    Rig rig;
    rig.buffer.reset();
    rig.seed = 2;
    std::string ruined = original;
    write_file(rig.options.path, ruined.replace(at, Tables::page_bytes, rig.noise(1'024)));
    rig.restart();
    rig.drain();
    CHECK(rig.cloud.readings.size() + rig.cloud.lost(Cause::damage) == 5'020);
    CHECK((rig.cloud.readings.size() == 5'020 || !rig.cloud.notice.empty()));
    CHECK(rig.append(rig.batch(1'000)));
  }
}

TEST_CASE("a file that was cut short gives what is left of it", "[damage]") {
  Rig rig;
  for (int i = 0; i < 20; ++i) REQUIRE(rig.append(rig.batch(700)));
  rig.buffer->close_runs();
  rig.buffer.reset();
  edit_file(rig, [](std::string& bytes) { bytes.resize(bytes.size() * 2 / 3); });
  rig.restart();
  rig.drain();
  CHECK(rig.cloud.readings.size() > 5'000);
  CHECK(rig.cloud.readings.size() + rig.cloud.lost(Cause::damage) == 14'000);
}

TEST_CASE("a buffer that is in use, or of a later version, is refused and left alone", "[buffer]") {
  Rig rig;
  REQUIRE(rig.append(rig.batch(1)));
  CHECK_THROWS_WITH(Buffer(rig.options, *rig.clock, rig.chance), Contains("another agent"));
  rig.buffer.reset();
  sqlite::Database(rig.options.path, "").run_script("PRAGMA user_version = 2");
  CHECK_THROWS_WITH(rig.restart(), Contains("upgrade the agent"));
  CHECK_FALSE(std::filesystem::exists(rig.folder.path() / "buffer.db.damaged"));
}

}  // namespace
}  // namespace waybill::edge
