#pragma once

#include <functional>
#include <map>
#include <memory>
#include <set>
#include <span>

#include "edge/buffer/tables.hpp"
#include "edge/clock/gateway_clock.hpp"

namespace waybill::edge {

/// Gives random numbers, never zero.
using Chance = std::function<std::uint64_t()>;

/// Where each source has got to in its input, by name.
using Bookmarks = std::map<std::string, std::string>;

/// Whether a batch must be stamped later than the last such one. Line statuses have no time of
/// their own, so only `accepted_at` tells one report of them from the next.
inline bool needs_own_time(const Batch& batch) {
  return !batch.records.line_statuses.empty();
}

/// What a receipt for a shipment settles.
struct Cover {
  Position through = 0;
  std::vector<std::pair<RunId, std::uint64_t>> revisions;
  std::string notice;
};

struct Cargo {
  wire::Shipment shipment;  ///< It has no token yet.
  Cover cover;
  std::uint64_t stored_bytes = 0;  ///< Of its parcels, before they were merged.
  bool more = false;               ///< Whether parcels were left behind.
};

struct BufferTotals {
  // Held now.
  std::uint64_t records = 0;
  std::uint64_t parcels = 0;
  std::uint64_t bytes = 0;
  // Since this start.
  std::uint64_t delivered = 0;
  std::uint64_t evicted = 0;
  std::uint64_t damaged = 0;
  std::uint64_t raw_copies_evicted = 0;
};

/// Numbers records, keeps them on disk until they have a receipt, and accounts for all that it
/// gives up. It starts no thread, and its memory does not grow with the parcels that it holds.
///
/// A failed write is a refusal, and damage is salvaged. It throws only if it cannot open or
/// salvage.
class Buffer {
 public:
  Buffer(BufferOptions options, const GatewayClock& clock, Chance chance);
  ~Buffer();

  struct Refusal {
    bool for_room = false;  ///< The quota or the disk is full, as opposed to a failed write.
    std::string reason;
  };

  /// Stamps the batches and commits them with the bookmarks: all of it, or none. Once it returns
  /// nothing, they survive a power cut. Evictable batches push out their source's older ones; if
  /// they are refused all the same, they are numbered and reported as lost. Precondition: no
  /// batch is empty.
  std::optional<Refusal> append(std::span<Batch> batches, Retention retention,
                                const Bookmarks& bookmarks = {});
  std::string bookmark(const std::string& source) const;

  /// The oldest parcels, of about `budget` bytes, and a manifest of what is new.
  /// A budget of zero gives the manifest alone; any other gives at least one parcel.
  Cargo cargo(std::uint64_t budget);
  /// Honours a receipt, however late. The space is freed by the next commit.
  void release(const Cover& cover);
  /// Whether the cloud has yet to hear of something other than parcels.
  bool has_news() const;

  /// Calls `visit` with the newest few thousand records of each source past `after`, newest first,
  /// with their times corrected. Returns the position of the newest parcel.
  Position read_newest(Position after, const std::function<void(const Batch&)>& visit);

  /// Merges small parcels, and commits what has waited for a write. Call it about once a second.
  void maintain();
  /// Makes the count of each run final. Later records start new runs.
  void close_runs();

  void set_quota(std::uint64_t quota);
  /// The buffer stops short of filling the disk, since deleting needs room too.
  void set_free_disk(std::uint64_t bytes) { free_disk_ = bytes; }
  /// Adds to what the operator is told with the next shipment.
  void add_notice(const std::string& text);

  BufferTotals totals() const;
  /// When the oldest parcel was taken in, if there is one and that is known.
  std::optional<Time> oldest();

 private:
  /// What a transaction may change besides the runs, and a failed one must put back.
  struct Progress {
    Position next_position = 1;
    Position erased_through = 0;
    std::set<Position> ruined;  ///< Counted as lost, and still to be erased.
    std::set<RunId> forgotten;  ///< Still to be erased.
    std::map<std::string, std::string> unsaved_notes;
    std::map<std::string, RunId> open_runs;
    /// Per source, the positions up to which there is no raw copy, and no parcel, to evict.
    std::map<std::string, std::pair<Position, Position>> evicted_through;
    BufferTotals totals;
  };

  // buffer.cpp
  void open();
  void index_parcels();
  void adopt(const Label& label);
  void announce();
  void recover(const sqlite::Failure& failure);
  /// Runs `work`, and salvages the buffer if it meets damage. Returns the failure, if any.
  std::optional<sqlite::Failure> guarded(const std::function<void()>& work);
  std::optional<sqlite::Failure> transact(const std::function<void()>& work);
  bool has_unsaved() const;
  Run& edit(RunId id);
  Run& open_run(const std::string& source);
  std::string note(const std::string& key) const;
  void learn_offset();
  Time next_own_time();
  void store(Batch& batch, Retention retention, Time now);
  void scan(Position after, const Tables::Visit& visit);
  std::optional<StoredParcel> read(const Label& label);
  void write_off(const Label& label);

  // buffer_room.cpp
  bool fits();
  bool make_room(const std::set<std::string>& sources);
  bool merge_loose(RunId id);
  bool join_newest(Run& run, const StoredParcel& parcel);
  std::optional<Label> find_evictable(const std::string& source, Position& after, bool raw_only);
  bool evict_raw_copies(const std::string& source);
  bool evict_oldest(const std::string& source);

  // buffer_cargo.cpp
  void load(Cargo& cargo, std::span<const Label> labels);
  void write_manifest(Cargo& cargo) const;

  BufferOptions options_;
  const GatewayClock& clock_;
  Chance chance_;
  std::string boot_;
  std::unique_ptr<Tables> tables_;

  std::map<RunId, Run> runs_;
  std::map<std::string, std::string> notes_;
  Progress progress_;
  /// The runs that the open transaction has changed, as they were before it.
  std::optional<std::map<RunId, std::optional<Run>>> undo_;
  Position released_through_ = 0;
  Position sealed_through_ = 0;  ///< The uplink may have seen these, so nothing joins them.
  Time last_own_time_{};

  std::uint64_t data_quota_ = 0;
  std::optional<std::uint64_t> free_disk_;
  std::uint64_t file_bytes_ = 0;  ///< At the last commit.
  bool offset_learned_ = false;
  Duration last_commit_{};
};

}  // namespace waybill::edge
