#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "shared/formats/gtfs/string_table.hpp"
#include "shared/formats/time_zone.hpp"
#include "shared/model/transit.hpp"

namespace waybill::formats::gtfs {

/// What a static GTFS says of lines, stops and trips. Once it is filled, any thread may read it.
///
/// Stop times are nearly all of a feed. Consecutive rows of one trip are kept as a start time and a
/// pattern of stops and running times, packed as varints; trips that run alike share the pattern.
class Schedule {
 public:
  struct Line {
    std::string_view id;
    std::string name;
    std::string_view mode;
    std::string operator_id;
    std::string operator_name;
  };
  struct Stop {
    std::string_view id;
    std::string name;
    std::string parent_id;
    std::optional<Coordinates> place;
  };
  /// One row of stop_times.txt. Times may be blank between timepoints.
  struct Call {
    const Stop* stop = nullptr;
    std::uint32_t sequence = 0;
    std::optional<std::int32_t> arrival_s;
    std::optional<std::int32_t> departure_s;
  };
  struct Trip {
    const Line* line = nullptr;
    /// It runs at intervals, so its times count from the start time of each run.
    bool repeats = false;
    std::uint32_t last_stretch = 0;  ///< From 1; zero if it has no calls.
  };

  explicit Schedule(TimeZone zone) : zone_(std::move(zone)) {}

  const TimeZone& zone() const { return zone_; }
  // Each is null for an unknown id.
  const Line* line(std::string_view id) const;
  const Stop* stop(std::string_view id) const;
  const Trip* trip(std::string_view id) const;
  /// The outermost station that the stop is part of, else the stop.
  const Stop& station_of(const Stop& stop) const;
  /// In order of sequence.
  std::vector<Call> calls(const Trip& trip) const;

  // Each makes the thing of that id if there is none yet.
  Line& add_line(std::string_view id);
  Stop& add_stop(std::string_view id);
  Trip& add_trip(std::string_view id);
  /// Rows may come in any order. Call `finish` after the last. A trip that is not known is refused.
  bool add_call(std::string_view trip_id, std::string_view stop_id, Call call);
  void finish();

  std::size_t trip_count() const { return trips_.size(); }
  std::uint64_t call_count() const { return call_count_; }
  /// Close to what it really takes.
  std::size_t memory_bytes() const;

 private:
  struct Stretch {
    std::uint32_t pattern;
    std::int32_t start_s;
    std::uint32_t previous;  ///< Of the same trip, from 1; or zero.
  };
  /// The stretch that is being added.
  struct Open {
    std::optional<std::uint32_t> trip;
    std::string pattern;
    std::optional<std::int32_t> start_s;
    std::int32_t last_s = 0;
  };

  std::uint32_t stop_number(std::string_view id);

  TimeZone zone_;
  StringTable line_ids_, stop_ids_, trip_ids_, patterns_;
  std::deque<Line> lines_;
  std::deque<Stop> stops_;
  std::deque<Trip> trips_;
  std::deque<Stretch> stretches_;
  Open open_;
  std::uint64_t call_count_ = 0;
};

}  // namespace waybill::formats::gtfs
