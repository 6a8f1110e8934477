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

  std::vector<std::pair<Time, ReceivedReading*>> order;  // Within an instant, as they came.
  order.reserve(readings.size());
  for (ReceivedReading& reading : readings) order.emplace_back(reading.measured_at, &reading);
  std::ranges::sort(order);

  std::vector<ReceivedReading> merged;
  merged.reserve(readings.size());
  for (const auto& [instant, reading] : order) {
    if (merged.empty() || merged.back().measured_at != instant) {
      merged.push_back(std::move(*reading));
      continue;
    }
    if (pass == Pass::replace) std::swap<Reading>(merged.back(), *reading);
    fill_from(merged.back(), *reading);
  }
  readings = std::move(merged);
}

}  // namespace

void ReadingBatch::add(wire::Telemetry telemetry, Time received_at) {
  const std::string& vehicle_id = telemetry.readings.front().vehicle_id;
  const auto [entry, is_new] =
      index_.try_emplace(track_key(vehicle_id, telemetry.source), tracks_.size());
  if (is_new) tracks_.push_back({.vehicle_id = vehicle_id, .source = std::move(telemetry.source)});
  auto& readings = tracks_[entry->second].appended;
  if (is_new) readings.reserve(telemetry.readings.size());
  for (std::size_t i = 0; i < telemetry.readings.size(); ++i) {
    readings.push_back(
        {std::move(telemetry.readings[i]), received_at + telemetry.received_after(i)});
  }
  size_ += telemetry.readings.size();
}

std::vector<TrackChange> ReadingBatch::take(Pass pass) {
  for (TrackChange& track : tracks_) merge_repeats(track.appended, pass);
  index_.clear();
  size_ = 0;
  return std::exchange(tracks_, {});
}

}  // namespace waybill::cloud
