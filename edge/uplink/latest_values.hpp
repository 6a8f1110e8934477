#pragma once

#include <map>
#include <string>

#include "shared/model/records.hpp"
#include "shared/wire/envelope.hpp"

namespace waybill::edge {

/// Boils readings down to the newest value of each catalogue signal of each vehicle.
class LatestValues {
 public:
  void add(const Batch& batch);
  /// One parcel of no run for each source. Each value keeps the time at which it was measured.
  std::vector<wire::Parcel> parcels() const;

 private:
  struct Vehicle {
    Signals signals;
    std::array<Time, catalogue.size()> measured_at{};
    Time accepted_at{};
  };
  struct Source {
    std::string format;
    std::map<std::string, Vehicle> vehicles;
  };

  std::map<std::string, Source> sources_;
};

}  // namespace waybill::edge
