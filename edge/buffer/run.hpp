#pragma once

#include <optional>
#include <string>

#include "shared/wire/envelope.hpp"

namespace waybill::edge {

/// Orders the parcels of a buffer. A merged parcel takes the position of the newest that went into
/// it, so data only ever moves to a higher position, and a receipt can release "all up to here".
using Position = std::int64_t;

enum class Retention {
  evictable,  ///< Its source could not wait, so the oldest makes room for the newest.
  kept,       ///< Someone was told that it is safe.
};

/// All that is stored about a parcel, apart from its body.
struct Label {
  Position position = 0;
  RunId run{};
  RecordNumber first = 0;
  std::uint32_t count = 0;
  std::uint16_t version = 0;
  Retention retention = Retention::kept;
  std::uint32_t raw_copies = 0;
  std::uint64_t weight = 0;  ///< About how much memory it takes unpacked.
  Time from{};               ///< When it was taken in, by the gateway's clock.
  Time to{};
  std::uint64_t bytes = 0;
  std::uint32_t body_checksum = 0;

  wire::Range numbers() const { return {first, first + count - 1}; }
  /// Whether merging with its neighbours would pay.
  bool is_small() const { return weight < std::uint64_t{128} << 10; }
};

struct StoredParcel {
  Label label;
  std::string body;
};

/// What the buffer knows of one run.
struct Run {
  // These are stored, apart from `state.held`, which the parcels' labels give.
  wire::RunState state;
  std::string boot;
  /// That boot's offset, as first learned. It dates what was taken in before then.
  std::optional<Duration> clock_offset;
  RecordNumber delivered = 0;  ///< The highest number with a receipt.

  std::uint64_t parcels = 0;
  std::uint64_t bytes = 0;
  Position newest = 0;
  /// The small parcels from `loose_from` on have yet to be merged.
  Position loose_from = 0;
  std::uint64_t loose_parcels = 0;
  std::uint64_t loose_weight = 0;

  /// Each change that the cloud should hear of is a revision.
  std::uint64_t revision = 1;
  std::uint64_t notable_revision = 1;  ///< The last that was more than new records.
  std::uint64_t reported_revision = 0;
  bool unsaved = false;
  RecordNumber saved_accepted = 0;

  /// The newest parcel tells the highest number given out, so a steady stream writes no run's row.
  bool needs_saving() const {
    return unsaved || (state.held.empty() && saved_accepted != state.accepted);
  }
  void saved() {
    unsaved = false;
    saved_accepted = state.accepted;
  }

  void hold(const Label& label);
  void let_go(const Label& label);
  /// Passes over a parcel that will not be merged.
  void settle(const Label& label);
  /// Records that numbers were given up. Their times are by the gateway's clock.
  void lose(wire::Loss loss);
  /// Records as damaged every undelivered number that is neither held nor lost already.
  void lose_the_missing();
  void revise() {
    notable_revision = ++revision;
    unsaved = true;
  }

  /// The true time of a stamp, or the epoch if it is not known.
  Time true_time(Time stamp) const;
};

}  // namespace waybill::edge
