#include <fmt/core.h>
#include <simdjson.h>

#include <algorithm>
#include <set>
#include <stdexcept>

#include "cloud/geofences/geofence.hpp"
#include "shared/model/byte_order_mark.hpp"
#include "shared/model/json_writer.hpp"
#include "shared/model/text.hpp"

namespace waybill::cloud {
namespace {

using Json = simdjson::dom::element;

constexpr std::size_t max_geojson_bytes = std::size_t{64} << 20;
constexpr double max_radius_m = 500'000;

/// Leaves the nested readers below; `read_geojson` turns it into a value.
class Refusal : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The first of those members, in any letter case, that is neither null nor empty text.
std::optional<Json> member(std::optional<Json> parent,
                           std::initializer_list<std::string_view> names) {
  simdjson::dom::object object;
  if (!parent || parent->get(object) != simdjson::SUCCESS) return std::nullopt;
  for (const std::string_view name : names) {
    for (const auto [key, value] : object) {
      std::string_view text;
      const bool is_blank = value.get(text) == simdjson::SUCCESS && trim(text).empty();
      if (equal_ignoring_case(key, name) && !value.is_null() && !is_blank) return value;
    }
  }
  return std::nullopt;
}

std::string text_of(std::optional<Json> value) {
  if (!value) return {};
  std::string_view text;
  return value->get(text) == simdjson::SUCCESS ? std::string(trim(text)) : simdjson::minify(*value);
}

double number_of(Json value, std::string_view what) {
  double number = 0;
  if (value.get(number) == simdjson::SUCCESS) return number;
  if (const auto parsed = parse_number(text_of(value))) return *parsed;
  throw Refusal(
      fmt::format("{} is {}, which is not a number", what, waybill::quoted(text_of(value))));
}

simdjson::dom::array list_of(std::optional<Json> value, std::string_view what) {
  simdjson::dom::array list;
  if (value && value->get(list) == simdjson::SUCCESS && list.size() > 0) return list;
  throw Refusal(fmt::format("expected a list of {}", what));
}

std::string type_of(Json value) {
  return lower_case(text_of(member(value, {"type"})));
}

Position read_position(std::optional<Json> value) {
  const auto pair = list_of(value, "a longitude and a latitude");
  if (pair.size() < 2) throw Refusal("a position needs a longitude and a latitude");
  const double longitude = number_of(pair.at(0).value_unsafe(), "a longitude");
  const double latitude = number_of(pair.at(1).value_unsafe(), "a latitude");
  if (std::abs(longitude) > 180 || std::abs(latitude) > 90) {
    throw Refusal(fmt::format("[{}, {}] is not [longitude, latitude] in degrees; export as WGS 84",
                              longitude, latitude));
  }
  return {static_cast<std::int32_t>(std::lround(latitude * 1e7)),
          static_cast<std::int32_t>(std::lround(longitude * 1e7))};
}

Ring read_ring(Json value) {
  Ring ring;
  for (const Json element : list_of(value, "positions")) {
    const Position position = read_position(element);
    if (ring.empty() || ring.back() != position) ring.push_back(position);
  }
  if (ring.front() != ring.back()) ring.push_back(ring.front());

  const auto leaves_first_edge = [&](Position p) {
    const auto from_first = [&](Position q) {
      return std::pair(double(q.east) - ring[0].east, double(q.north) - ring[0].north);
    };
    const auto [ax, ay] = from_first(ring[1]);
    const auto [bx, by] = from_first(p);
    return ax * by != ay * bx;
  };
  if (ring.size() < 4 || std::ranges::none_of(ring, leaves_first_edge)) {
    throw Refusal("a ring needs three corners that are not in one line");
  }
  // As drawn, such an edge goes the long way round the Earth, which is seldom what was meant.
  for (std::size_t i = 1; i < ring.size(); ++i) {
    const double from = ring[i - 1].longitude();
    const double to = ring[i].longitude();
    if (std::abs(from - to) > 300 && std::abs(from) < 180 && std::abs(to) < 180) {
      throw Refusal("a ring crosses 180 degrees of longitude; cut it there into a MultiPolygon");
    }
  }
  return ring;
}

void read_polygons(Json geometry, std::vector<Polygon>& polygons) {
  const auto add = [&](std::optional<Json> rings) {
    Polygon& polygon = polygons.emplace_back();
    for (const Json ring : list_of(rings, "rings")) polygon.push_back(read_ring(ring));
  };
  const std::string type = type_of(geometry);
  const auto coordinates = member(geometry, {"coordinates"});
  if (type == "polygon") {
    add(coordinates);
  } else if (type == "multipolygon") {
    for (const Json rings : list_of(coordinates, "polygons")) add(rings);
  } else if (type == "geometrycollection") {
    for (const Json part : list_of(member(geometry, {"geometries"}), "geometries")) {
      read_polygons(part, polygons);
    }
  } else {
    throw Refusal(fmt::format(
        "the type is {}; a geofence is a Polygon, a MultiPolygon, or a Point with a radius",
        waybill::quoted(text_of(member(geometry, {"type"})))));
  }
}

double read_radius(std::optional<Json> properties, Json geometry) {
  if (const auto km = member(properties, {"radius_km"})) return number_of(*km, "radius_km") * 1'000;
  for (const std::optional<Json>& holder : {properties, std::optional(geometry)}) {
    const auto radius = member(holder, {"radius_m", "radius"});
    if (!radius) continue;
    const std::string unit = lower_case(text_of(member(holder, {"radius_units", "radiusUnits"})));
    if (!unit.empty() && unit != "m" && !unit.starts_with("met")) {
      throw Refusal(fmt::format("the radius is in {}; give radius_m", waybill::quoted(unit)));
    }
    return number_of(*radius, "the radius in metres");
  }
  throw Refusal("a Point needs the property radius_m");
}

std::optional<double> read_speed_limit(std::optional<Json> properties) {
  if (const auto kph = member(properties, {"speed_limit_kph", "speed_limit_kmh"})) {
    return number_of(*kph, "speed_limit_kph");
  }
  if (const auto mph = member(properties, {"speed_limit_mph"})) {
    return std::round(number_of(*mph, "speed_limit_mph") * 160.9344) / 100;
  }
  if (member(properties, {"speed_limit", "speedLimit"})) {
    throw Refusal("the speed limit has no unit; name it speed_limit_kph or speed_limit_mph");
  }
  return std::nullopt;
}

std::string name_of(Json feature, const GeofenceOverrides& overrides, const std::string& suffix) {
  if (!overrides.name.empty()) return overrides.name + suffix;
  auto name = member(member(feature, {"properties"}), {"name", "title", "label", "id"});
  if (!name) name = member(feature, {"name"});
  if (!name && !overrides.fallback_name.empty()) return overrides.fallback_name + suffix;
  return text_of(name ? name : member(feature, {"id"}));
}

Geofence read_feature(Json feature, std::string name, const GeofenceOverrides& overrides) {
  if (!is_name(name)) {
    throw Refusal(fmt::format("it needs a name of 1 to {} bytes, on one line", max_name_bytes));
  }
  const auto properties = member(feature, {"properties"});
  const auto geometry = type_of(feature) == "feature" ? member(feature, {"geometry"}) : feature;
  if (!geometry) throw Refusal("it has no geometry");

  Geofence geofence{.name = std::move(name)};
  if (const std::string type = type_of(*geometry); type == "point" || type == "circle") {
    geofence.centre = read_position(member(geometry, {"coordinates"}));
    geofence.radius_m =
        overrides.radius_m ? *overrides.radius_m : read_radius(properties, *geometry);
    if (!(geofence.radius_m >= 1 && geofence.radius_m <= max_radius_m)) {
      throw Refusal(fmt::format("the radius must be 1 to {} m", max_radius_m));
    }
  } else {
    read_polygons(*geometry, geofence.polygons);
  }

  const auto limit =
      overrides.speed_limit_kph ? overrides.speed_limit_kph : read_speed_limit(properties);
  if (limit && !(*limit >= 1 && *limit <= 600))
    throw Refusal("the speed limit must be 1 to 600 km/h");
  geofence.speed_limit_kph = limit;

  const auto vehicles = member(properties, {"vehicles"});
  if (!overrides.vehicles.empty()) {
    geofence.vehicles = overrides.vehicles;
  } else if (vehicles) {
    geofence.vehicles = vehicles->is_string() ? text_of(vehicles) : "";
  }
  if (!is_name(geofence.vehicles)) throw Refusal("vehicles must be one pattern, such as \"VAN-*\"");
  return geofence;
}

std::vector<Json> features_of(Json root) {
  if (!root.is_array() && type_of(root) != "featurecollection") return {root};
  std::vector<Json> features;
  for (const Json feature :
       list_of(root.is_array() ? root : member(root, {"features"}), "features")) {
    features.push_back(feature);
  }
  return features;
}

void write_position(JsonWriter& json, Position position) {
  json.begin_array().value(position.longitude()).value(position.latitude()).end_array();
}

void write_polygon(JsonWriter& json, const Polygon& polygon) {
  json.begin_array();
  for (const Ring& ring : polygon) {
    json.begin_array();
    for (const Position position : ring) write_position(json, position);
    json.end_array();
  }
  json.end_array();
}

}  // namespace

Result<std::vector<Geofence>> read_geojson(std::string_view text,
                                           const GeofenceOverrides& overrides) {
  if (text.size() > max_geojson_bytes) return Error{"it is over 64 MiB; add it in parts"};
  text = without_byte_order_mark(text);
  simdjson::dom::parser parser;
  const simdjson::padded_string padded(text);
  Json root;
  if (const auto error = parser.parse(padded).get(root)) {
    return Error{fmt::format("it is not JSON in UTF-8: {}", simdjson::error_message(error))};
  }

  std::string where;
  try {
    const std::vector<Json> features = features_of(root);
    std::vector<Geofence> geofences;
    std::set<std::string> names;
    for (const Json feature : features) {
      const std::size_t number = geofences.size() + 1;
      const std::string name =
          name_of(feature, overrides, features.size() > 1 ? fmt::format(" {}", number) : "");
      where = fmt::format("feature {} ({}): ", number, waybill::quoted(name));
      geofences.push_back(read_feature(feature, name, overrides));
      if (!names.insert(name).second) throw Refusal("an earlier feature has the same name");
    }
    return geofences;
  } catch (const Refusal& refusal) {
    return Error{where + refusal.what()};
  }
}

std::string to_geojson(const Geofence& geofence) {
  std::string text;
  JsonWriter json(text);
  json.begin_object().field("type", "Feature").key("properties").begin_object();
  json.field("name", geofence.name).field("speed_limit_kph", geofence.speed_limit_kph);
  if (geofence.vehicles != "*") json.field("vehicles", geofence.vehicles);
  if (geofence.polygons.empty()) json.field("radius_m", geofence.radius_m);
  json.end_object().key("geometry").begin_object();
  if (geofence.polygons.empty()) {
    write_position(json.field("type", "Point").key("coordinates"), geofence.centre);
  } else if (geofence.polygons.size() == 1) {
    write_polygon(json.field("type", "Polygon").key("coordinates"), geofence.polygons.front());
  } else {
    json.field("type", "MultiPolygon").key("coordinates").begin_array();
    for (const Polygon& polygon : geofence.polygons) write_polygon(json, polygon);
    json.end_array();
  }
  json.end_object().end_object();
  return text;
}

}  // namespace waybill::cloud
