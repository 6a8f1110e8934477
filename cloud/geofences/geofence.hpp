#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "cloud/geofences/position.hpp"
#include "shared/model/result.hpp"

namespace waybill::cloud {

using Ring = std::vector<Position>;  ///< Closed: its last position is its first.
using Polygon = std::vector<Ring>;   ///< The outline, then any holes.

/// A named area: polygons, or if there are none, a circle.
struct Geofence {
  std::string name;  ///< Passes `is_name`.
  std::vector<Polygon> polygons;
  Position centre;
  double radius_m = 0;
  std::optional<double> speed_limit_kph;
  std::string vehicles = "*";  ///< A glob of those that it applies to.

  bool operator==(const Geofence&) const = default;
};

/// What a command line or a request says, which goes before the features' own properties.
struct GeofenceOverrides {
  std::string name;  ///< Several features become `name 1`, `name 2`, ...
  std::optional<double> radius_m;
  std::optional<double> speed_limit_kph;
  std::string vehicles;
  /// Stands in, like `name`, for features that have no name.
  std::string fallback_name;
};

/// Reads and validates any bytes as GeoJSON: a FeatureCollection, a Feature or a bare geometry.
/// It gives at least one geofence, and no name twice.
Result<std::vector<Geofence>> read_geojson(std::string_view text,
                                           const GeofenceOverrides& overrides = {});

/// One Feature, which `read_geojson` turns back into the same geofence.
std::string to_geojson(const Geofence& geofence);

}  // namespace waybill::cloud
