#include <catch2/catch.hpp>

#include "tests/unit/cloud/drive.hpp"

namespace waybill::cloud {
namespace {

using enum Signal;
using test::Drive;

Drive::Trip only_trip(const Drive& drive) {
  const auto trips = drive.trips();
  REQUIRE(trips.size() == 1);
  return trips[0];
}

TEST_CASE("a trip runs from 8 km/h until five minutes at rest, and ends where that began",
          "[detect]") {
  Drive drive;
  drive.hold(0, 9, {{speed_kph, 7}, {ignition, 1}}).hold(10, 609, {{speed_kph, 36}});
  drive.hold(610, 709, {{speed_kph, 0}}).hold(710, 1'009, {{speed_kph, 36}});
  drive.hold(1'010, 1'309, {{speed_kph, 0}});
  CHECK(!only_trip(drive).end_s);
  CHECK(only_trip(drive).km() == Approx(9).margin(0.01));

  const auto trip = only_trip(drive.at(1'310, {{speed_kph, 0}}));
  CHECK(trip.start_s == 10);
  CHECK(trip.end_s == 1'010);
  CHECK(trip.tally.idle_ms == 100'000);
  CHECK(trip.tally.top_speed_kph == 36);
  CHECK(!trip.tally.fuel_used);
}

TEST_CASE("the ignition or a silence ends a trip", "[detect]") {
  Drive drive;
  drive.hold(0, 99, {{speed_kph, 36}, {ignition, 1}}).hold(100, 129, {{speed_kph, 0}});
  drive.at(130, {{ignition, 0}})
      .hold(140, 200, {{speed_kph, 36}})
      .hold(400, 460, {{speed_kph, 36}});
  const auto trips = drive.hold(4'000, 4'100, {{speed_kph, 36}}).trips();
  REQUIRE(trips.size() == 3);
  CHECK(trips[0].end_s == 130);
  CHECK(trips[1].end_s == 460);
  CHECK(trips[1].km() == Approx(3.2).margin(0.06));
  CHECK(trips[2].start_s == 4'000);
}

TEST_CASE("noise does not prolong a trip or set its top speed, but creeping is no rest",
          "[detect]") {
  Drive noisy;
  noisy.hold(0, 50, {{speed_kph, 40}}).at(51, {{speed_kph, 255}}).hold(52, 99, {{speed_kph, 40}});
  for (int second = 100; second < 500; ++second)
    noisy.at(second, {{speed_kph, second % 50 == 49 ? 5 : 0.4}});
  CHECK(only_trip(noisy).end_s == 100);
  CHECK(only_trip(noisy).tally.top_speed_kph == 40);

  Drive jam;
  jam.hold(0, 99, {{speed_kph, 20}})
      .hold(100, 199, {{speed_kph, 0}})
      .hold(200, 900, {{speed_kph, 5}});
  CHECK(!only_trip(jam).end_s);
}

TEST_CASE("the odometer, however coarse, corrects a speed that reads high", "[detect]") {
  const double step_km = GENERATE(0.005, 1.0);
  Drive drive;
  for (int second = 0; second <= 3'600; second += 2) {
    const double km = std::floor((1'000.7 + second / 60.0) / step_km) * step_km;
    drive.at(second, {{speed_kph, 66}, {odometer_km, km}});
  }
  CHECK(only_trip(drive.at(3'600.001, {{ignition, 0}})).km() == Approx(60).margin(0.15));
}

TEST_CASE("fuel used leaves out a refill and a glitch", "[detect]") {
  Drive drive;
  for (int i = 0; i <= 100; ++i)
    drive.at(i, {{speed_kph, 50}, {fuel_pct, i == 40 ? 1 : 30 - i * 0.02}});
  for (int i = 1; i <= 100; ++i) drive.at(100 + i, {{speed_kph, 0}, {fuel_pct, 28 + i * 0.5}});
  for (int i = 1; i <= 100; ++i) drive.at(200 + i, {{speed_kph, 50}, {fuel_pct, 78 - i * 0.01}});
  CHECK(only_trip(drive.at(301, {{ignition, 0}})).tally.fuel_used.value() == Approx(300).margin(5));
}

TEST_CASE("positions alone give a trip, without a top speed", "[detect]") {
  Drive drive;
  drive.places({0, 10, 5, 600, 1'200, 1'800, 1'810, 1'795, 1'805, 1'800, 1'803, 1'801, 1'799}, 60);
  const auto trip = only_trip(drive);
  CHECK(trip.km() == Approx(1.8).margin(0.01));
  CHECK(trip.end_s == 360);
  CHECK(!trip.tally.top_speed_kph);
}

TEST_CASE("a source that reports every ten minutes gives one trip", "[detect]") {
  Drive drive;
  drive.hold(0, 1'800, {{speed_kph, 0}}, 600).hold(2'400, 5'400, {{speed_kph, 60}}, 600);
  const auto trip = only_trip(drive.hold(6'000, 7'200, {{speed_kph, 0}}, 600));
  CHECK(trip.km() == Approx(60));
  CHECK(trip.end_s == 6'000);
}

}  // namespace
}  // namespace waybill::cloud
