#include "sim/fleet/streets.hpp"

#include <array>
#include <cmath>
#include <numbers>

#include "shared/model/json_writer.hpp"

namespace waybill::sim {
namespace {

constexpr Position centre{52.09, 5.12};
constexpr double block_m = 800;
constexpr double metres_per_degree = 111'195;

}  // namespace

bool is_in_area(GridPoint point) {
  return std::abs(point.east) < area_blocks && std::abs(point.north) < area_blocks;
}

Ground to_ground(GridPoint point) {
  const auto [east, north] = point;
  return {block_m * (east + 0.2 * north + 0.3 * std::sin(0.8 * north + 0.3 * east)),
          block_m * (north - 0.15 * east + 0.3 * std::sin(0.7 * east - 0.2 * north + 1))};
}

Position to_position(Ground ground) {
  const double shrink = std::cos(centre.latitude * std::numbers::pi / 180);
  return {centre.latitude + ground.north_m / metres_per_degree,
          centre.longitude + ground.east_m / (metres_per_degree * shrink)};
}

std::string area_geojson() {
  std::string text;
  JsonWriter json(text);
  json.begin_object().field("type", "FeatureCollection").key("features").begin_array();
  json.begin_object().field("type", "Feature");
  json.key("properties").begin_object().field("name", "service-area").end_object();
  json.key("geometry").begin_object().field("type", "Polygon");
  json.key("coordinates").begin_array().begin_array();

  constexpr int steps_per_side = 18;
  constexpr double step = 2 * area_blocks / steps_per_side;
  constexpr std::array<Junction, 4> sides{{{1, 0}, {0, 1}, {-1, 0}, {0, -1}}};
  GridPoint corner{-area_blocks, -area_blocks};
  for (int i = 0; i <= 4 * steps_per_side; ++i) {
    const Position position = to_position(to_ground(corner));
    json.begin_array().value(position.longitude).value(position.latitude).end_array();
    const Junction side = sides[i / steps_per_side % 4];
    corner = {corner.east + step * side.east, corner.north + step * side.north};
  }
  json.end_array().end_array().end_object().end_object().end_array().end_object();
  return text + "\n";
}

}  // namespace waybill::sim
