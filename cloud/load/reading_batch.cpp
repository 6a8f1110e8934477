#include "cloud/load/reading_batch.hpp"

#include <algorithm>
#include <unordered_set>
#include <utility>

namespace waybill::cloud {
namespace {

void fill_from(Reading& kept, Reading& other) {
  kept.signals.fill_from(other.signals);
  if (other.extra.empty()) return;
  kept.extra.reserve(kept.extra.size() + other.extra.size());  // The names must not move.
  std::unordered_set<std::string_view> names;
  for (const Extra& extra : kept.extra) names.insert(extra.name);
  for (Extra& extra : other.extra) {
    if (!names.contains(extra.name)) kept.extra.push_back(std::move(extra));
  }
}

void merge_repeats(std::vector<ReceivedReading>& readings, Pass pass) {
  constexpr auto time = &Reading::measured_at;
  if (std::ranges::adjacent_find(readings, std::greater_equal{}, time) == readings.end()) return;
  std::ranges::stable_sort(readings, {}, time);

  auto kept = readings.begin();
  for (auto next = kept + 1; next != readings.end(); ++next) {
    if (next->measured_at == kept->measured_at) {
      if (pass == Pass::replace) std::swap<Reading>(*kept, *next);
      fill_from(*kept, *next);
    } else if (++kept != next) {
      *kept = std::move(*next);
    }
  }
  readings.erase(kept + 1, readings.end());
}

}  // namespace

void ReadingBatch::add(wire::Telemetry telemetry, Time received_at) {
  const std::string& vehicle_id = telemetry.readings.front().vehicle_id;
  const auto [entry, is_new] =
      index_.try_emplace(track_key(vehicle_id, telemetry.source), tracks_.size());
  if (is_new) tracks_.push_back({.vehicle_id = vehicle_id, .source = std::move(telemetry.source)});
  auto& readings = tracks_[entry->second].appended;
  if (is_new) readings.reserve(telemetry.readings.size());
  for (Reading& reading : telemetry.readings) readings.push_back({std::move(reading), received_at});
  size_ += telemetry.readings.size();
}

std::vector<TrackChange> ReadingBatch::take(Pass pass) {
  for (TrackChange& track : tracks_) merge_repeats(track.appended, pass);
  index_.clear();
  size_ = 0;
  return std::exchange(tracks_, {});
}

}  // namespace waybill::cloud
