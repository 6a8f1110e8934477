#pragma once

#include <string>

// The simulated town: an endless grid of streets around Utrecht, bent so that it looks like one.
namespace waybill::sim {

/// A junction, or the step from one to the next, in blocks east and north of the centre.
struct Junction {
  int east = 0;
  int north = 0;

  Junction operator+(Junction step) const { return {east + step.east, north + step.north}; }
  bool operator==(const Junction&) const = default;
};

/// Anywhere on the grid, in blocks.
struct GridPoint {
  double east = 0;
  double north = 0;
};

/// Metres east and north of the centre.
struct Ground {
  double east_m = 0;
  double north_m = 0;
};

struct Position {
  double latitude = 0;
  double longitude = 0;
};

/// The fleet's area reaches this many blocks each way. Its edge lies between two streets, so that
/// a vehicle crosses it squarely or not at all.
inline constexpr double area_blocks = 4.5;

bool is_in_area(GridPoint point);
Ground to_ground(GridPoint point);
Position to_position(Ground ground);

/// The area as a GeoJSON feature collection with one polygon, named `service-area`.
std::string area_geojson();

}  // namespace waybill::sim
