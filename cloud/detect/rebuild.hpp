#pragma once

#include "cloud/storage/postgres.hpp"
#include "shared/model/time.hpp"

namespace waybill::cloud {

struct RebuildScope {
  std::optional<Time> from;
  std::optional<Time> to;      ///< Not included.
  std::string vehicles = "*";  ///< A glob.
};

/// Applies the rules and geofences of this moment to stored readings, and to any in the range that
/// arrive later. It raises no alert, may run beside the loaders, and can be repeated if it is cut
/// short. Returns how many tracks it went through.
std::size_t rebuild_events(pg::Connection& db, const RebuildScope& scope);

/// Judges every stored reading again by the rules and geofences of its own time.
void recompute_events(pg::Connection& db);

}  // namespace waybill::cloud
