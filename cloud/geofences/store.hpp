#pragma once

#include <span>

#include "cloud/geofences/geofence.hpp"
#include "cloud/storage/postgres.hpp"

// Changes to the geofences, each in a transaction of its own. A geofence is known by its name. A
// change applies to readings measured from now on, and running loaders follow it at once.
namespace waybill::cloud {

enum class IfTaken { refuse, replace };

/// Stores all of them or none, and returns how many were new or different. One that is stored
/// already, exactly so, is left alone. The error is for a name that another shape has.
Result<std::size_t> add_geofences(pg::Connection& db, std::span<const Geofence> geofences,
                                  IfTaken if_taken);

/// Removes all of them or none. The error is for a name that no geofence has.
std::optional<Error> remove_geofences(pg::Connection& db, const std::vector<std::string>& names);

}  // namespace waybill::cloud
