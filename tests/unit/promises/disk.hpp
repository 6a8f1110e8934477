#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "edge/buffer/tables.hpp"
#include "sim/fleet/chance.hpp"

struct sqlite3_vfs;

namespace waybill::promises {

/// A disk in memory, as an SQLite VFS. It keeps what was synced, and promises nothing of the rest.
/// It does honour a sync, and a write harms no byte outside itself. One may exist at a time.
class Disk {
 public:
  explicit Disk(sim::Chance& chance);
  ~Disk();

  edge::BufferOptions buffer(std::uint64_t quota) const;

  /// Lets that many more writes, syncs, truncations and deletions through. The next one is under
  /// way as the disk stops, and all after it fail.
  void stop_after(std::uint64_t changes) { changes_left_ = changes; }
  void stop() { stopped_ = true; }
  bool has_stopped() const { return stopped_; }
  /// Only the process died, so what was not synced is still in the kernel's cache.
  void resume();
  /// The power failed: each change that was not synced is kept, forgotten, cut short or garbled.
  void resume_after_power_cut();

  std::uint64_t used() const;
  /// No file grows once the disk holds this much.
  std::optional<std::uint64_t> capacity;

 private:
  struct Change {
    std::size_t offset = 0;
    std::optional<std::string> bytes;  ///< None for a truncation.

    void apply(std::string& content) const;
  };
  struct File {
    std::string cached;
    std::string synced;
    std::vector<Change> unsynced;
  };
  struct Calls;

  /// Whether the disk is still running after one more change.
  bool outlasts_change();
  int change(File& file, Change change);

  sim::Chance& chance_;
  std::unique_ptr<sqlite3_vfs> vfs_;
  std::map<std::string, File> files_;
  std::optional<std::uint64_t> changes_left_;
  bool stopped_ = false;
};

}  // namespace waybill::promises
