#include <catch2/catch.hpp>
#include <random>

#include "cloud/geofences/fence_map.hpp"

namespace waybill::cloud {
namespace {

using Catch::Contains;

Position place(double longitude, double latitude) {
  return {static_cast<std::int32_t>(std::lround(latitude * 1e7)),
          static_cast<std::int32_t>(std::lround(longitude * 1e7))};
}

Geofence one(const std::string& text) {
  const auto geofences = read_geojson(text, {.fallback_name = "file"});
  if (!geofences) FAIL(geofences.error().message);
  REQUIRE(geofences->size() == 1);
  return geofences->front();
}

std::string refusal(const std::string& text) {
  const auto geofences = read_geojson(text, {.fallback_name = "file"});
  REQUIRE(!geofences);
  return geofences.error().message;
}

std::string feature(const std::string& properties, const std::string& geometry) {
  return R"({"type":"Feature","properties":)" + properties + R"(,"geometry":)" + geometry + "}";
}

const std::string point = R"({"type":"Point","coordinates":[5.1,52.1]})";
const std::string square =
    R"({"type":"Polygon","coordinates":[[[5,52],[6,52],[6,53],[5,53],[5,52]]]})";

TEST_CASE("GeoJSON gives the same geofence however it was exported", "[geofences]") {
  const Geofence circle{.name = "Yard", .centre = place(5.1, 52.1), .radius_m = 150};
  CHECK(one(feature(R"({"name":"Yard","radius_m":150})", point)) == circle);
  CHECK(one("\xEF\xBB\xBF" + feature(R"({"Name":" Yard ","RADIUS":"150"})", point)) == circle);
  CHECK(one(feature(R"({"name":null,"title":"Yard","radius_km":0.15})", point)) == circle);
  CHECK(one(R"({"type":"FeatureCollection","features":[)" + to_geojson(circle) + "]}") == circle);

  const Geofence plain = one(square);
  CHECK(plain.name == "file");
  CHECK(one(feature("null", square)) == plain);
  CHECK(
      one(R"({"type":"MultiPolygon","coordinates":[[[[5,52,0],[6,52,0],[6,52,0],[6,53,0],[5,53,0]]]]})") ==
      plain);
  CHECK(one(R"({"type":"GeometryCollection","geometries":[)" + square + "]}") == plain);

  const Geofence zone = one(feature(R"({"speed_limit_mph":20,"vehicles":"VAN-*"})", square));
  CHECK(zone.speed_limit_kph == 32.19);
  CHECK(one(to_geojson(zone)) == zone);
}

TEST_CASE("GeoJSON that is no geofence is refused with its cause", "[geofences]") {
  CHECK_THAT(refusal("<kml/>"), Contains("not JSON"));
  CHECK_THAT(refusal(std::string(5'000, '[') + std::string(5'000, ']')), Contains("not JSON"));
  CHECK_THAT(refusal(R"({"type":"FeatureCollection","features":[]})"), Contains("features"));
  CHECK_THAT(refusal(point), Contains("radius_m"));
  CHECK_THAT(refusal(feature(R"({"radius":2,"radius_units":"mi"})", point)), Contains("\"mi\""));
  CHECK_THAT(refusal(feature(R"({"radius":"1,5"})", point)), Contains("not a number"));
  CHECK_THAT(refusal(feature(R"({"speed_limit":30})", square)), Contains("no unit"));
  CHECK_THAT(refusal(feature(R"({"name":"a\u0000b"})", square)), Contains("name"));
  CHECK_THAT(refusal(feature("{}", "null")), Contains("no geometry"));
  CHECK_THAT(refusal(R"({"type":"LineString","coordinates":[[5,52],[6,52]]})"),
             Contains("LineString"));
  CHECK_THAT(refusal(R"({"type":"Point","coordinates":[567000,6818000]})"), Contains("WGS 84"));
  CHECK_THAT(refusal(R"({"type":"Polygon","coordinates":[[[1,1],[2,2],[3,3]]]})"),
             Contains("corners"));
  CHECK_THAT(
      refusal(R"({"type":"Polygon","coordinates":[[[179.5,1],[-179.5,1],[-179.5,2],[179.5,2]]]})"),
      Contains("180 degrees"));
  const std::string named = feature(R"({"name":"A"})", square);
  CHECK_THAT(refusal("[" + named + "," + named + "]"),
             Contains("feature 2") && Contains("same name"));
}

TEST_CASE("a hole is outside, and the margin counts from its edge too", "[geofences]") {
  const Area area(one(R"({"type":"MultiPolygon","coordinates":[
      [[[5,52],[6,52],[6,53],[5,53]], [[5.4,52.4],[5.6,52.4],[5.6,52.6],[5.4,52.6]]],
      [[[5.9,52],[8,52],[8,52.1]]]]})"));
  CHECK(area.contains(place(5.2, 52.5)));
  CHECK(area.contains(place(5.2, 52.4)));
  CHECK(area.contains(place(7.9, 52.01)));
  CHECK(area.contains(place(5.99, 52.001)));
  CHECK(!area.contains(place(5.5, 52.5)));
  CHECK(!area.contains(place(7, 52.5)));
  CHECK(!area.is_beyond(place(5.5, 52.4002), 25));  // 22 m
  CHECK(area.is_beyond(place(5.5, 52.4003), 25));
  CHECK(!area.is_beyond(place(4.9997, 52.5), 25));  // 20 m
  CHECK(area.is_beyond(place(4.9996, 52.5), 25));
}

TEST_CASE("a polygon of many corners agrees with the circle that it follows", "[geofences]") {
  const Position centre = place(-70.6, -33.4);
  Ring ring;
  for (int corner = 0; corner <= 5'000; ++corner) {
    const double angle = 2 * std::numbers::pi * (corner % 5'000) / 5'000;
    ring.push_back(place(-70.6 + 2'000 * std::cos(angle) / metres_per_degree_east(-33.4),
                         -33.4 + 2'000 * std::sin(angle) / metres_per_degree));
  }
  const Area area(Geofence{.polygons = {{ring}}});
  std::mt19937 chance(1);
  std::uniform_real_distribution<> offset(-0.03, 0.03);
  for (int i = 0; i < 2'000; ++i) {
    const Position position = place(-70.6 + offset(chance), -33.4 + offset(chance));
    const double outside_m = distance_m(centre, position) - 2'000;
    if (std::abs(outside_m) < 1 || std::abs(outside_m - 200) < 1) continue;
    REQUIRE(area.contains(position) == (outside_m < 0));
    if (outside_m > 0) REQUIRE(area.is_beyond(position, 200) == (outside_m > 200));
  }
}

TEST_CASE("the index finds what a search of every fence finds", "[geofences]") {
  const auto [longitude, latitude] =
      GENERATE(std::pair(0.0, 0.0), std::pair(180.0, -17.0), std::pair(20.0, 78.0));
  std::mt19937 chance(2);
  std::uniform_real_distribution<> offset(-0.05, 0.05);
  const auto anywhere = [&, longitude = longitude, latitude = latitude] {
    return place(std::remainder(longitude + offset(chance), 360), latitude + offset(chance));
  };
  std::vector<Fence> fences;
  fences.reserve(140);
  for (int id = 0; id < 140; ++id) {
    fences.emplace_back(id, Geofence{.centre = anywhere(), .radius_m = 50.0 * (1 << id % 14)},
                        Time{});
  }
  const FenceMap map(fences);
  for (int i = 0; i < 500; ++i) {
    const Position position = anywhere();
    std::vector<const Fence*> expected;
    for (const Fence& fence : map.all()) {
      if (fence.area.contains(position)) expected.push_back(&fence);
    }
    std::vector<const Fence*> found;
    map.find_around(position, "van", Time{}, found);
    REQUIRE((found == expected));
  }
}

}  // namespace
}  // namespace waybill::cloud
