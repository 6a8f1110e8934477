#pragma once

#include <cstdint>
#include <vector>

#include "cloud/geofences/geofence.hpp"

namespace waybill::cloud {

/// Bounds in steps of 1e-7 degrees, both ends included. East and west may pass 180 degrees.
struct Box {
  std::int64_t south = 0;
  std::int64_t west = 0;
  std::int64_t north = 0;
  std::int64_t east = 0;

  bool contains(Position p) const {
    // One branch in place of four, each of which would be a toss-up among crowded fences.
    return ((p.north - south) | (north - p.north) | (p.east - west) | (east - p.east)) >= 0;
  }
};

/// The ground that a geofence covers. A polygon's edges are sorted into bands of latitude, so that
/// a question about a city's boundary looks at a handful of them.
class Area {
 public:
  explicit Area(const Geofence& geofence);

  bool contains(Position position) const;
  /// Whether the boundary is further away than that. Precondition: the position is outside.
  bool is_beyond(Position position, double metres) const;
  /// Boxes within 180 degrees east and west that together cover it. They may overlap.
  std::vector<Box> boxes() const;

 private:
  struct Edge {
    Position from;
    Position to;
  };
  struct Part {
    explicit Part(const Polygon& polygon);
    std::size_t band_of(std::int64_t north) const;
    bool contains(Position position) const;
    bool has_edge_within(Position position, double metres) const;

    Box box;
    Box core{0, 0, -1, -1};  ///< Wholly inside, so that most positions need look at no edge.
    double bands_per_step;
    std::vector<std::vector<Edge>> bands;
  };

  bool is_within(Position position, double metres_from_centre) const;

  std::vector<Part> parts_;
  Position centre_;
  double radius_m_;
  double scale_east_;  ///< Metres in a degree, at the centre.
};

}  // namespace waybill::cloud
