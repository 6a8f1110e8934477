#pragma once

#include <optional>
#include <string>

#include "cloud/api/resources.hpp"

namespace waybill::cloud::api {

/// The data of the live stream's messages, as JSON, both as of one instant.
struct LiveUpdate {
  std::optional<std::string> change;  ///< Nothing if what changed is unknown, or too much to tell.
  std::optional<std::string> snapshot;
};

/// Finds what has changed in the vehicles and events between one look and the next. Vehicles are
/// compared whole, since one turns stale with no write at all. For one thread.
class LiveChanges {
 public:
  explicit LiveChanges(Views& views) : views_(views) {}

  /// There is a snapshot if one is wanted, or if there is no change. A look that throws is as if
  /// it had not been taken.
  LiveUpdate look(pg::Connection& db, bool wants_snapshot);

 private:
  Views& views_;
  std::optional<pg::Rows> vehicles_;
  std::string visibility_;  ///< The `pg_snapshot` of the last look.
};

}  // namespace waybill::cloud::api
