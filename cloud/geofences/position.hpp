#pragma once

#include <cmath>
#include <cstdint>
#include <numbers>

namespace waybill::cloud {

inline constexpr double metres_per_degree = 111'195.08;  ///< Of latitude, on the mean sphere.

/// A place, in the catalogue's steps of 1e-7 degrees.
struct Position {
  std::int32_t north = 0;
  std::int32_t east = 0;

  double latitude() const { return north / 1e7; }
  double longitude() const { return east / 1e7; }
  bool operator==(const Position&) const = default;
};

/// The length of a degree of longitude at a latitude.
inline double metres_per_degree_east(double latitude) {
  return metres_per_degree * std::cos(latitude * (std::numbers::pi / 180));
}

/// On a plane laid at the mean latitude: within 0.1% up to 500 km, away from the poles.
inline double distance_m(Position a, Position b) {
  double degrees_east = std::abs(a.longitude() - b.longitude());
  if (degrees_east > 180) degrees_east = 360 - degrees_east;
  const double east = degrees_east * metres_per_degree_east((a.latitude() + b.latitude()) / 2);
  const double north = (a.latitude() - b.latitude()) * metres_per_degree;
  return std::sqrt(east * east + north * north);
}

}  // namespace waybill::cloud
