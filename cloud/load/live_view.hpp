#pragma once

#include <array>
#include <map>

#include "cloud/storage/postgres.hpp"
#include "cloud/storage/topics.hpp"
#include "shared/model/reading.hpp"

namespace waybill::cloud {

/// One turn's news for `api.vehicles`, where the newest value of each signal wins. Of two values
/// for one instant the first to arrive stays, except in `Pass::replace`.
class LiveView {
 public:
  class Vehicle {
   public:
    void add(const std::string& source, const Reading& reading, Time received_at);

   private:
    friend class LiveView;

    std::string source_;
    Time measured_at_{};
    Time received_at_{};
    std::array<std::int64_t, catalogue.size()> steps_{};
    std::array<Time, catalogue.size()> times_{};  ///< The epoch for a signal with no value.
  };

  Vehicle& operator[](const std::string& vehicle_id) { return vehicles_[vehicle_id]; }

  /// Writes all that was added, in one statement, and forgets it.
  void store(pg::Connection& db, Pass pass);

 private:
  std::map<std::string, Vehicle> vehicles_;  ///< In order, so that workers lock rows in one order.
};

}  // namespace waybill::cloud
