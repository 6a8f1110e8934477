#include <catch2/catch.hpp>

#include "tests/unit/cloud/drive.hpp"

namespace waybill::cloud {
namespace {

using namespace std::chrono_literals;
using enum Signal;
using test::Drive;

TEST_CASE("a hard brake is one event for each manoeuvre, with its speeds and peak", "[detect]") {
  CHECK(Drive().speeds({80, 78, 40}).story() == "hard_brake 1-2");
  CHECK(Drive().speeds({80, 64.2}).story() == "hard_brake 0-1");
  CHECK(Drive().speeds({80, 64.5}).story().empty());
  CHECK(Drive().speeds({100, 50}, 3).story() == "hard_brake 0-3");
  CHECK(Drive().speeds({100, 10}, 3.1).story().empty());
  CHECK(Drive().speeds({80, 60, 70, 50}).story() == "hard_brake 0-1, hard_brake 2-3");

  const auto events = Drive().speeds({100, 82, 76, 49, 45}).events();
  REQUIRE(events.size() == 1);
  CHECK(events[0].details == R"({"from_kph":100,"to_kph":49,"peak_mps2":7.5})");
}

TEST_CASE("a speed that no vehicle can lose is a sensor fault", "[detect]") {
  CHECK(Drive().speeds({55, 56, 3, 2}).story().empty());
  CHECK(Drive().speeds({60, 61, 0, 61, 255, 60}).story().empty());
  CHECK(Drive().speeds({20, 21, 20, 21, 20, 21, 20, 21, 0, 20, 21}, 0.1).story().empty());
}

TEST_CASE("a fast speed signal is judged over half a second", "[detect]") {
  CHECK(Drive().speeds({50, 51, 50, 51, 49, 51, 49, 50, 48, 50, 48}, 0.1).story().empty());
  std::vector<double> stop;
  for (int kph = 80; kph >= 0; kph -= 2) stop.push_back(kph);
  CHECK(Drive().speeds(stop, 0.1).story() == "hard_brake 0-4");
}

TEST_CASE("a frozen feed is a gap, but a steady speed is not", "[detect]") {
  const double after_kph = GENERATE(3, 30);
  Drive frozen;
  frozen.hold(0, 70, {{speed_kph, 56}, {latitude, 52}, {battery_pct, 80}});
  CHECK(frozen.at(71, {{speed_kph, after_kph}, {latitude, 52.001}}).story().empty());

  Drive stuck_gauge;
  Drive cruising;
  for (int second = 0; second < 10; ++second) {
    const double fix_m = second < 9 ? 0 : 150;
    stuck_gauge.at(second,
                   {{speed_kph, 56}, {latitude, Drive::north(fix_m)}, {battery_pct, 80 - second}});
    cruising.at(second, {{speed_kph, 56}, {latitude, Drive::north(15.5 * second)}});
  }
  CHECK(stuck_gauge.at(10, {{speed_kph, 30}}).story().empty());
  CHECK(cruising.at(10, {{speed_kph, 30}}).story() == "hard_brake 9-10");

  CHECK(Drive({.speed_limit_kph = 50})
            .hold(0, 200, {{speed_kph, 90}, {latitude, 52}})
            .story()
            .empty());
}

TEST_CASE("idling takes three minutes with the engine on, and gets its end", "[detect]") {
  const Drive::Values idle{{speed_kph, 0}, {ignition, 1}};
  CHECK(Drive().hold(0, 179, idle).story().empty());
  CHECK(Drive().hold(0, 180, idle).story() == "idling 0-");
  CHECK(Drive().hold(0, 180, idle, 60).story() == "idling 0-");
  CHECK(Drive().hold(0, 199, idle).at(200, {{speed_kph, 3}}).story() == "idling 0-200");
  CHECK(Drive().hold(0, 199, idle).at(200, {{ignition, 0}}).events().at(0).details ==
        R"({"duration_s":200})");
  CHECK(Drive().hold(0, 400, {{speed_kph, 1}, {engine_rpm, 700}}).story() == "idling 0-");
  CHECK(Drive().hold(0, 400, {{speed_kph, 0}, {ignition, 1}, {engine_rpm, 0}}).story().empty());
  CHECK(Drive().at(0, idle).hold(10, 400, {{speed_kph, 0}}, 10).story() == "idling 0-");
}

TEST_CASE("unknown is not zero, and a gap resets a window", "[detect]") {
  const Drive::Values idle{{speed_kph, 0}, {ignition, 1}};
  CHECK(Drive().hold(0, 600, {{ignition, 1}}).story().empty());
  CHECK(Drive().hold(0, 600, {{speed_kph, 0}}).story().empty());
  CHECK(Drive().hold(0, 100, idle).hold(101, 600, {{ignition, 1}}).story().empty());
  CHECK(Drive().hold(0, 120, idle).hold(420, 540, idle).story().empty());
  CHECK(Drive().hold(0, 200, idle).at(4'000, idle).story() == "idling 0-200");
  CHECK(Drive()
            .at(0, {{speed_kph, 50}})
            .at(1, {{fuel_pct, 50}})
            .at(2, {{speed_kph, 49}})
            .story()
            .empty());
}

TEST_CASE("a source that always reports slowly has no gaps", "[detect]") {
  Drive drive;
  drive.hold(0, 900, {{speed_kph, 60}, {ignition, 1}}, 300);
  drive.hold(1'200, 1'800, {{speed_kph, 0}, {ignition, 1}}, 300);
  CHECK(drive.story() == "idling 1200-");
  CHECK(Drive().hold(0, 7'200, {{fuel_pct, 9}}, 3'600).story() == "low_fuel 7200-");
}

TEST_CASE("a low level takes a minute, and is armed again above 20%", "[detect]") {
  const auto [gauge, name] =
      GENERATE(std::pair(fuel_pct, "low_fuel"), std::pair(battery_pct, "low_battery"));
  Drive drive;
  drive.hold(0, 59, {{gauge, 14}}).at(60, {{gauge, 15}}).hold(61, 130, {{gauge, 14.9}});
  drive.hold(131, 200, {{gauge, 20}}).hold(201, 300, {{gauge, 12}});
  CHECK(drive.story() == name + std::string(" 61-"));
  drive.at(301, {{gauge, 21}}).hold(310, 370, {{gauge, 10}}, 10);
  CHECK(drive.story() == name + std::string(" 61-301, ") + name + " 310-");
}

TEST_CASE("a gauge that reads empty at each start-up is not low", "[detect]") {
  Drive drive;
  for (const double start : {0, 4'000, 8'000, 12'000}) {
    drive.at(start, {{fuel_pct, 1.2}}).hold(start + 3, start + 100, {{fuel_pct, 53}});
  }
  CHECK(drive.story().empty());
}

TEST_CASE("speeding is off until a group or a geofence has a limit", "[detect]") {
  CHECK(Drive().hold(0, 200, {{speed_kph, 190}}).story().empty());
  CHECK(Drive({.speed_limit_kph = 80}).hold(0, 200, {{speed_kph, 89.9}}).story().empty());
  CHECK(Drive({.speed_limit_kph = 80}).hold(0, 59, {{speed_kph, 120}}).story().empty());

  Drive drive({.speed_limit_kph = 80});
  drive.hold(0, 70, {{speed_kph, 90}}).at(71, {{speed_kph, 97}}).at(72, {{speed_kph, 85}});
  CHECK(drive.story() == "speeding 0-72");
  CHECK(drive.events().at(0).details == R"({"top_speed_kph":97,"limit_kph":80,"duration_s":72})");

  Drive town({.speed_limit_kph = GENERATE(0.0, 80.0)}, {Drive::depot(1'000, 30)});
  for (int second = 0; second <= 100; ++second) {
    town.at(second, {{speed_kph, 54}, {latitude, Drive::north(15 * second)}});
  }
  CHECK(town.story() == "speeding 0-67, geofence_exit 69");
}

TEST_CASE("a type that is disabled is not raised", "[detect]") {
  CHECK(Drive({.disabled = 1U << static_cast<int>(EventType::hard_brake)})
            .speeds({80, 50})
            .story()
            .empty());
}

TEST_CASE("a position of zero and zero is no exit and no distance", "[detect]") {
  Drive drive({}, {Drive::depot(100)});
  drive.at(0, {{latitude, 52.1}}).hold(1, 200, {{latitude, 0}, {longitude, 0}, {fuel_pct, 5}});
  CHECK(drive.at(201, {{latitude, 52.1}}).story() == "low_fuel 1-");
  CHECK(drive.trips().empty());
  CHECK(drive.hold(210, 250, {{latitude, 51.48}, {longitude, 0}}).story() ==
        "low_fuel 1-, geofence_exit 210");
}

TEST_CASE("jitter at a fence is nothing, and leaving it is one exit", "[detect]") {
  const int step = GENERATE(1, 10, 60);
  Drive drive({}, {Drive::depot(100)});
  CHECK(drive.places({95, 104, 97, 155, 96}, step).story().empty());
  for (int second = 0; second <= 60; second += step) {
    drive.at(300 + second, {{latitude, Drive::north(200 + second)}});
  }
  CHECK(drive.story() == "geofence_exit 300");
}

TEST_CASE("a vehicle parked on the boundary enters once", "[detect]") {
  Drive drive({}, {Drive::depot(100)});
  CHECK(drive.places({400, 98, 97, 110, 112, 95, 96, 120, 119, 90}, 60).story() ==
        "geofence_enter 60");
}

TEST_CASE("a crossing during a silence is raised at once, and marked uncertain", "[detect]") {
  const auto events = Drive({}, {Drive::depot(100)}).places({0, 500, 0}, 7'800).events();
  REQUIRE(events.size() == 2);
  CHECK(events[0].details ==
        R"({"geofence":"depot","uncertain":true,"after":"2027-01-01T10:00:00.000Z"})");
  CHECK(events[1].type == EventType::geofence_enter);
  CHECK(Drive({}, {Drive::depot(100)}).places({90, 140, 90}, 7'800).story().empty());
}

TEST_CASE("drawing or removing a geofence around a vehicle is no crossing", "[detect]") {
  Fence fence = Drive::depot(100);
  fence.set_at = Drive::time_of(100);
  fence.removed_at = Drive::time_of(400);
  CHECK(Drive({}, {fence}).places({500, 0, 0, 0, 0, 0, 0, 0, 500, 500}, 60).story().empty());
  CHECK(Drive({}, {fence}).places({0, 0, 500, 500}, 60).story() == "geofence_exit 120");
  fence.vehicles = "truck-*";
  CHECK(Drive({}, {fence}).places({0, 0, 500, 500}, 60).story().empty());
}

}  // namespace
}  // namespace waybill::cloud
