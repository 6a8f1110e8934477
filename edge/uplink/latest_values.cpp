#include "edge/uplink/latest_values.hpp"

#include <algorithm>

#include "shared/wire/parcel.hpp"

namespace waybill::edge {

void LatestValues::add(const Batch& batch) {
  for (const Reading& reading : batch.records.readings) {
    // A time from the future would hide every true one.
    if (check_measured_at(reading.measured_at, reading.stamp.accepted_at)) continue;
    Source& source = sources_[batch.source];
    source.format = batch.format;
    Vehicle& vehicle = source.vehicles[reading.vehicle_id];
    vehicle.accepted_at = std::max(vehicle.accepted_at, reading.stamp.accepted_at);
    for (const SignalInfo& about : catalogue) {
      Time& newest = vehicle.measured_at.at(index_of(about.signal));
      if (!reading.signals.has(about.signal) || reading.measured_at <= newest) continue;
      newest = reading.measured_at;
      vehicle.signals.set_steps(about.signal, reading.signals.steps(about.signal));
    }
  }
}

std::vector<wire::Parcel> LatestValues::parcels() const {
  std::vector<wire::Parcel> parcels;
  for (const auto& [name, source] : sources_) {
    Batch batch{.source = name, .format = source.format};
    std::vector<Reading>& readings = batch.records.readings;
    for (const auto& [id, vehicle] : source.vehicles) {
      std::map<Time, Signals> by_time;
      for (const SignalInfo& about : catalogue) {
        if (!vehicle.signals.has(about.signal)) continue;
        by_time[vehicle.measured_at.at(index_of(about.signal))].set_steps(
            about.signal, vehicle.signals.steps(about.signal));
      }
      for (const auto& [time, signals] : by_time) {
        readings.push_back({.vehicle_id = id,
                            .measured_at = time,
                            .signals = signals,
                            .stamp = {readings.size() + 1, vehicle.accepted_at}});
      }
    }
    if (readings.empty()) continue;
    if (auto parcel = wire::pack(RunId::none, batch)) parcels.push_back(std::move(*parcel));
  }
  return parcels;
}

}  // namespace waybill::edge
