#pragma once

#include <unordered_map>

#include "cloud/load/tracks.hpp"
#include "cloud/storage/topics.hpp"
#include "shared/wire/telemetry.hpp"

namespace waybill::cloud {

/// One text for a vehicle and a source, neither of which can hold a line break.
inline std::string track_key(std::string_view vehicle_id, std::string_view source) {
  return std::string(vehicle_id).append(1, '\n').append(source);
}

/// Gathers one turn's readings by track.
class ReadingBatch {
 public:
  void add(wire::Telemetry telemetry, Time received_at);
  /// How many readings were added.
  std::size_t size() const { return size_; }

  /// Empties the batch. Each track has all its readings in `appended`, in order and one per
  /// instant: a repeat adds its new signals to the first, and in `Pass::replace` overwrites the
  /// others.
  std::vector<TrackChange> take(Pass pass);

 private:
  std::vector<TrackChange> tracks_;
  std::unordered_map<std::string, std::size_t> index_;
  std::size_t size_ = 0;
};

}  // namespace waybill::cloud
