#pragma once

#include <map>
#include <span>
#include <unordered_map>

#include "cloud/load/tracks.hpp"
#include "cloud/storage/postgres.hpp"
#include "cloud/storage/topics.hpp"

namespace waybill::cloud {

/// Writes readings with a fixed number of statements, however many tracks they are of. It remembers
/// tracks and partitions, so it must be dropped if a transaction that it wrote in is.
class ReadingStore {
 public:
  /// Takes what `ReadingBatch::take` gives, and leaves what changed in it, ordered by track.
  /// Returns how many readings were new or changed a row.
  std::size_t store(pg::Connection& db, std::vector<TrackChange>& tracks, Pass pass);

 private:
  void make_partitions(pg::Connection& db, std::span<const TrackChange> tracks);
  void find_ids(pg::Connection& db, std::span<TrackChange> tracks);

  std::map<Time, Time> partitions_;  ///< From the end of each to its start.
  std::unordered_map<std::string, TrackId> ids_;
};

}  // namespace waybill::cloud
