#pragma once

#include <array>
#include <optional>
#include <string>

#include "shared/model/time.hpp"
#include "sim/fleet/vehicle.hpp"

namespace waybill::sim {

/// Writes down what really happened to one vehicle, from its noiseless condition and sharing no
/// code with the detectors. It takes the default rules, and a speed limit of 80 km/h.
class Witness {
 public:
  explicit Witness(std::string vehicle_id) : vehicle_id_(std::move(vehicle_id)) {}

  /// Call it once a second. Appends a line of JSON for each event or trip that is now over.
  void watch(const Condition& condition, Time time, std::string& out);
  /// Appends those that are still going on, without their ends.
  void finish(std::string& out) const;

 private:
  void write(const char* type, Time start, std::optional<Time> end, std::string& out) const;

  std::string vehicle_id_;
  Time last_time_{};
  bool in_area_ = true;
  std::array<std::optional<Time>, 5> since_;  ///< When each kind of spell began, if it lasts.
};

}  // namespace waybill::sim
