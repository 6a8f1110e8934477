#include "tests/unit/promises/disk.hpp"

#include <sqlite3.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>

namespace waybill::promises {
namespace {

constexpr const char* vfs_name = "forgetful";

// Thousands of staged faults would each be logged.
const int quiet = ::setenv("WAYBILL_LOG", "critical", 0);

}  // namespace

/// What SQLite calls. The buffer locks its file for itself, so it needs no shared memory.
struct Disk::Calls {
  struct Handle : sqlite3_file {
    Disk* disk;
    File* file;
  };
  static Disk& disk(sqlite3_vfs* vfs) { return *static_cast<Disk*>(vfs->pAppData); }
  static Disk& disk(sqlite3_file* handle) { return *static_cast<Handle*>(handle)->disk; }
  static File& file(sqlite3_file* handle) { return *static_cast<Handle*>(handle)->file; }

  static int read(sqlite3_file* handle, void* into, int size, sqlite3_int64 offset) {
    const std::string& content = file(handle).cached;
    std::memset(into, 0, size);
    const std::size_t copied =
        content.copy(static_cast<char*>(into), size, std::min<std::size_t>(offset, content.size()));
    return std::cmp_equal(copied, size) ? SQLITE_OK : SQLITE_IOERR_SHORT_READ;
  }

  static int write(sqlite3_file* handle, const void* from, int size, sqlite3_int64 offset) {
    const std::int64_t growth = offset + size - std::ssize(file(handle).cached);
    const auto& capacity = disk(handle).capacity;
    if (capacity && growth > 0 && disk(handle).used() + growth > *capacity) return SQLITE_FULL;
    return disk(handle).change(file(handle), {static_cast<std::size_t>(offset),
                                              std::string(static_cast<const char*>(from), size)});
  }

  static int truncate(sqlite3_file* handle, sqlite3_int64 size) {
    return disk(handle).change(file(handle), {static_cast<std::size_t>(size)});
  }

  static int sync(sqlite3_file* handle, int /*flags*/) {
    if (!disk(handle).outlasts_change()) return SQLITE_IOERR_FSYNC;
    for (const Change& change : file(handle).unsynced) change.apply(file(handle).synced);
    file(handle).unsynced.clear();
    return SQLITE_OK;
  }

  static int size(sqlite3_file* handle, sqlite3_int64* size) {
    *size = std::ssize(file(handle).cached);
    return SQLITE_OK;
  }

  static int open(sqlite3_vfs* vfs, const char* name, sqlite3_file* opened, int flags, int* out) {
    constexpr auto grant = [](sqlite3_file*, int) { return SQLITE_OK; };
    static const sqlite3_io_methods methods{
        .iVersion = 1,
        .xClose = [](sqlite3_file*) { return SQLITE_OK; },
        .xRead = read,
        .xWrite = write,
        .xTruncate = truncate,
        .xSync = sync,
        .xFileSize = size,
        .xLock = grant,
        .xUnlock = grant,
        .xCheckReservedLock = [](sqlite3_file*, int* held) { return *held = 0; },
        .xFileControl = [](sqlite3_file*, int, void*) { return SQLITE_NOTFOUND; },
        .xSectorSize = [](sqlite3_file*) { return 4'096; },
        .xDeviceCharacteristics = [](sqlite3_file*) { return SQLITE_IOCAP_POWERSAFE_OVERWRITE; }};
    opened->pMethods = nullptr;
    if (name == nullptr) return SQLITE_CANTOPEN;
    *static_cast<Handle*>(opened) = {{&methods}, &disk(vfs), &disk(vfs).files_[name]};
    if (out != nullptr) *out = flags;
    return SQLITE_OK;
  }

  static int remove(sqlite3_vfs* vfs, const char* name, int /*sync_folder*/) {
    if (!disk(vfs).outlasts_change()) return SQLITE_IOERR_DELETE;
    disk(vfs).files_[name] = {};
    return SQLITE_OK;
  }

  /// As on Unix, an empty file counts as none.
  static int access(sqlite3_vfs* vfs, const char* name, int /*flags*/, int* exists) {
    *exists = disk(vfs).files_[name].cached.empty() ? 0 : 1;
    return SQLITE_OK;
  }

  static int full_path(sqlite3_vfs* /*vfs*/, const char* name, int size, char* into) {
    sqlite3_snprintf(size, into, "%s", name);
    return SQLITE_OK;
  }
};

Disk::Disk(sim::Chance& chance)
    : chance_(chance), vfs_(std::make_unique<sqlite3_vfs>(*sqlite3_vfs_find(nullptr))) {
  vfs_->szOsFile = sizeof(Calls::Handle);
  vfs_->zName = vfs_name;
  vfs_->pAppData = this;
  vfs_->xOpen = Calls::open;
  vfs_->xDelete = Calls::remove;
  vfs_->xAccess = Calls::access;
  vfs_->xFullPathname = Calls::full_path;
  sqlite3_vfs_register(vfs_.get(), 0);
  // The log's salts come from SQLite's own generator, which must repeat for a seed too.
  sqlite3_test_control(SQLITE_TESTCTRL_PRNG_SEED, chance.whole(1, 1'000'000), nullptr);
}

Disk::~Disk() {
  sqlite3_vfs_unregister(vfs_.get());
}

edge::BufferOptions Disk::buffer(std::uint64_t quota) const {
  // A salvage works on real files. No fault of this disk may call for one, so let it fail.
  return {.path = "/dev/null/buffer.db", .quota = quota, .vfs = vfs_->zName};
}

void Disk::Change::apply(std::string& content) const {
  if (!bytes) return content.resize(offset);
  if (content.size() < offset + bytes->size()) content.resize(offset + bytes->size());
  bytes->copy(content.data() + offset, bytes->size());
}

bool Disk::outlasts_change() {
  if (changes_left_ && (*changes_left_)-- == 0) stopped_ = true;
  return !stopped_;
}

int Disk::change(File& file, Change change) {
  if (stopped_) return SQLITE_IOERR_WRITE;
  change.apply(file.cached);
  file.unsynced.push_back(std::move(change));
  return outlasts_change() ? SQLITE_OK : SQLITE_IOERR_WRITE;
}

void Disk::resume() {
  stopped_ = false;
  changes_left_.reset();
}

void Disk::resume_after_power_cut() {
  const double kept = chance_.whole(0, 4) / 4.0;
  for (auto& [name, file] : files_) {
    for (Change& change : std::exchange(file.unsynced, {})) {
      if (!chance_.happens(kept)) {
        if (!change.bytes || chance_.happens(0.5)) continue;
        const std::size_t size = change.bytes->size();
        change.bytes->resize(chance_.whole(0, static_cast<int>(size)));
        if (chance_.happens(0.5)) change.bytes->resize(size, '\xA5');
      }
      change.apply(file.synced);
    }
    file.cached = file.synced;
  }
  resume();
}

std::uint64_t Disk::used() const {
  std::uint64_t bytes = 0;
  for (const auto& [name, file] : files_) bytes += file.cached.size();
  return bytes;
}

}  // namespace waybill::promises
