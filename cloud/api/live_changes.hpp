#pragma once

#include <map>
#include <optional>
#include <string>

#include "cloud/api/resources.hpp"

namespace waybill::cloud::api {

/// The data of the live stream's messages, as JSON, both as of one instant.
struct LiveUpdate {
  std::optional<std::string> change;  ///< Nothing if what changed is unknown, or too much to tell.
  std::optional<std::string> snapshot;
};

/// By id, a vehicle's other fields as Postgres spells them, each ended by a NUL.
using KnownVehicles = std::map<std::string, std::string, std::less<>>;

/// Finds what has changed in the vehicles and events between one look and the next. For one thread.
class LiveChanges {
 public:
  explicit LiveChanges(Views& views) : views_(views) {}

  /// There is a snapshot if one is wanted, or if there is no change. After a look that throws, the
  /// next has no change.
  LiveUpdate look(pg::Connection& db, bool wants_snapshot);

 private:
  struct Sight {
    std::string time;
    std::string visibility;  ///< A `pg_snapshot`.
    std::string thresholds;  ///< Of freshness.
  };

  Views& views_;
  std::optional<Sight> last_;
  KnownVehicles vehicles_;
};

}  // namespace waybill::cloud::api
