#include "cloud/geofences/area.hpp"

#include <algorithm>

namespace waybill::cloud {
namespace {

constexpr std::int64_t half_turn = 1'800'000'000;

std::int64_t steps_in(double metres, double metres_in_a_degree) {
  return static_cast<std::int64_t>(std::min(metres / metres_in_a_degree, 180.0) * 1e7) + 1;
}

Box box_around(Position centre, double metres) {
  const double furthest_latitude = std::abs(centre.latitude()) + metres / metres_per_degree;
  const std::int64_t tall = steps_in(metres, metres_per_degree);
  const std::int64_t wide =
      steps_in(metres, metres_per_degree_east(std::min(furthest_latitude, 89.999)));
  return {centre.north - tall, centre.east - wide, centre.north + tall, centre.east + wide};
}

}  // namespace

Area::Part::Part(const Polygon& polygon) : box{half_turn, half_turn, -half_turn, -half_turn} {
  std::vector<Edge> edges;
  double climb = 0;
  for (const Ring& ring : polygon) {
    for (std::size_t i = 1; i < ring.size(); ++i) {
      const Position p = ring[i];
      edges.push_back({ring[i - 1], p});
      climb += std::abs(static_cast<double>(p.north) - ring[i - 1].north);
      box = {std::min<std::int64_t>(box.south, p.north), std::min<std::int64_t>(box.west, p.east),
             std::max<std::int64_t>(box.north, p.north), std::max<std::int64_t>(box.east, p.east)};
    }
  }
  // An edge is filed in every band that it crosses. This many bands file each about twice.
  const auto height = static_cast<double>(box.north - box.south);
  bands.resize(1 +
               static_cast<std::size_t>(static_cast<double>(edges.size()) * height / (climb + 1)));
  bands_per_step = static_cast<double>(bands.size()) / (height + 1);
  for (const Edge& edge : edges) {
    const auto [low, high] = std::minmax(edge.from.north, edge.to.north);
    for (std::size_t band = band_of(low); band <= band_of(high); ++band)
      bands[band].push_back(edge);
  }

  const Position middle{static_cast<std::int32_t>((box.south + box.north) / 2),
                        static_cast<std::int32_t>((box.west + box.east) / 2)};
  if (!contains(middle)) return;
  double metres = height / 2e7 * metres_per_degree;
  for (int attempt = 0; attempt < 8; ++attempt) {
    metres *= 0.95 - 0.05 * attempt;
    if (has_edge_within(middle, metres)) continue;
    const double half_side_m = 0.7 * metres;  // Of the square in that circle.
    const std::int64_t tall = steps_in(half_side_m, metres_per_degree) - 1;
    const std::int64_t wide = steps_in(half_side_m, metres_per_degree_east(middle.latitude())) - 1;
    core = {middle.north - tall, middle.east - wide, middle.north + tall, middle.east + wide};
    return;
  }
}

std::size_t Area::Part::band_of(std::int64_t north) const {
  const std::int64_t offset = std::clamp(north, box.south, box.north) - box.south;
  return static_cast<std::size_t>(static_cast<double>(offset) * bands_per_step);
}

// Counts the edges that a ray to the east crosses, so neither winding nor holes need any care.
bool Area::Part::contains(Position position) const {
  if (core.contains(position)) return true;
  if (!box.contains(position)) return false;
  bool inside = false;
  for (const auto& [from, to] : bands[band_of(position.north)]) {
    const std::int64_t north = position.north;
    // Neither product can pass 180 times 360 degrees, which fits in 63 bits.
    const std::int64_t edge = (north - from.north) * (std::int64_t{to.east} - from.east);
    const std::int64_t ray =
        (std::int64_t{position.east} - from.east) * (std::int64_t{to.north} - from.north);
    const bool crosses_east = to.north > north ? edge > ray : edge < ray;
    inside ^= ((from.north > north) != (to.north > north)) && crosses_east;
  }
  return inside;
}

bool Area::Part::has_edge_within(Position position, double metres) const {
  const Box near = box_around(position, metres);
  if (near.south > box.north || near.north < box.south) return false;
  const double scale_east = metres_per_degree_east(position.latitude());
  for (std::size_t band = band_of(near.south); band <= band_of(near.north); ++band) {
    for (const auto& [from, to] : bands[band]) {
      const double x = (from.longitude() - position.longitude()) * scale_east;
      const double y = (from.latitude() - position.latitude()) * metres_per_degree;
      const double dx = (to.longitude() - from.longitude()) * scale_east;
      const double dy = (to.latitude() - from.latitude()) * metres_per_degree;
      const double along = std::clamp(-(x * dx + y * dy) / (dx * dx + dy * dy + 1e-12), 0.0, 1.0);
      const double gap_x = x + along * dx;
      const double gap_y = y + along * dy;
      if (gap_x * gap_x + gap_y * gap_y <= metres * metres) return true;
    }
  }
  return false;
}

Area::Area(const Geofence& geofence)
    : centre_(geofence.centre),
      radius_m_(geofence.radius_m),
      scale_east_(metres_per_degree_east(centre_.latitude())) {
  parts_.reserve(geofence.polygons.size());
  for (const Polygon& polygon : geofence.polygons) parts_.emplace_back(polygon);
}

bool Area::is_within(Position position, double metres_from_centre) const {
  // This near, the centre's own scale will do, which saves a cosine for each reading.
  constexpr double near_degrees = 0.05;
  const double east = (static_cast<double>(position.east) - centre_.east) * 1e-7;
  const double north = (static_cast<double>(position.north) - centre_.north) * 1e-7;
  if (std::abs(east) > near_degrees || std::abs(north) > near_degrees) {
    return distance_m(centre_, position) <= metres_from_centre;
  }
  const double x = east * scale_east_;
  const double y = north * metres_per_degree;
  return x * x + y * y <= metres_from_centre * metres_from_centre;
}

bool Area::contains(Position position) const {
  if (parts_.empty()) return is_within(position, radius_m_);
  return std::ranges::any_of(parts_, [&](const Part& part) { return part.contains(position); });
}

bool Area::is_beyond(Position position, double metres) const {
  if (parts_.empty()) return !is_within(position, radius_m_ + metres);
  return std::ranges::none_of(
      parts_, [&](const Part& part) { return part.has_edge_within(position, metres); });
}

std::vector<Box> Area::boxes() const {
  std::vector<Box> boxes;
  boxes.reserve(parts_.size() + 2);
  for (const Part& part : parts_) boxes.push_back(part.box);
  if (!parts_.empty()) return boxes;

  const Box box = box_around(centre_, radius_m_);
  for (const std::int64_t turn : {-2 * half_turn, std::int64_t{0}, 2 * half_turn}) {
    const std::int64_t west = std::max(box.west + turn, -half_turn);
    const std::int64_t east = std::min(box.east + turn, half_turn);
    if (west <= east) boxes.push_back({box.south, west, box.north, east});
  }
  return boxes;
}

}  // namespace waybill::cloud
