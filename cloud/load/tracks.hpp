#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "shared/model/reading.hpp"

namespace waybill::cloud {

/// A track is one vehicle's readings from one source. This is its `id` in the table `tracks`.
enum class TrackId : std::int32_t {};

struct ReceivedReading : Reading {
  Time received_at{};
};

/// Both ends are included.
struct TimeRange {
  Time from{};
  Time to{};

  bool operator==(const TimeRange&) const = default;
};

/// What one turn of the loader did to one track. The track's row stays locked until the commit.
struct TrackChange {
  TrackId track{};
  std::string vehicle_id;
  std::string source;
  /// The time of the track's newest reading before this turn. State that was cached at another
  /// time is out of date: another worker has written since.
  std::optional<Time> previous_newest;
  /// The readings after `previous_newest`, in order, one per instant.
  std::vector<ReceivedReading> appended;
  /// Where readings up to `previous_newest` were added or really changed, in order.
  std::vector<TimeRange> revised;
};

}  // namespace waybill::cloud
