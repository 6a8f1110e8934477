#pragma once

#include <span>

#include "cloud/detect/findings.hpp"
#include "cloud/load/tracks.hpp"

namespace waybill::cloud {

/// Where readings and findings are kept. Every call is for many tracks at once.
class Journal {
 public:
  struct Query {
    TrackId track{};
    TimeRange range;
  };
  struct Page {
    std::vector<ReceivedReading> readings;
    /// Those from the start of the range to the last of the readings.
    std::vector<Checkpoint> checkpoints;
  };
  /// Findings of one track. If they are recomputed, they take the place of all that readings in
  /// `replaces` gave before, except a checkpoint at its very start.
  struct Entry {
    TrackId track{};
    Findings findings;
    std::optional<TimeRange> replaces;
  };

  virtual ~Journal() = default;

  /// For each query, the last checkpoint in its range.
  virtual std::vector<std::optional<Checkpoint>> last_checkpoints(
      std::span<const Query> queries) = 0;
  /// For each query, the first `limit` readings in its range.
  virtual std::vector<Page> read(std::span<const Query> queries, std::size_t limit) = 0;
  /// No two entries may give the same leg.
  virtual void write(std::span<const Entry> entries) = 0;
};

}  // namespace waybill::cloud
