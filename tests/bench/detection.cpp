// Measures detection, and prints one `name value` line for each figure.
//
//   bench-detection detectors FENCES SPREAD_KM   the detectors alone
//   bench-detection loader URL                   in the loader's transaction, on an empty database

#include "cloud/detect/detection.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <ctime>

#include "cloud/detect/detector.hpp"
#include "cloud/load/reading_store.hpp"
#include "shared/runtime/metrics.hpp"
#include "shared/runtime/system.hpp"
#include "sim/fleet/makers.hpp"

namespace {

using namespace waybill;
using namespace waybill::cloud;
using namespace std::chrono_literals;

constexpr Time start = from_unix_ms(1'798'797'600'000);

std::vector<Signals> simulated_drive(std::uint64_t number, int seconds) {
  sim::Vehicle vehicle(sim::Chance(1, number));
  sim::Chance noise(2, number);
  std::vector<Signals> drive;
  drive.reserve(static_cast<std::size_t>(seconds));
  for (int second = 0; second < seconds; ++second) {
    vehicle.drive_one_second();
    drive.push_back(sim::sense(vehicle.condition(), noise));
  }
  return drive;
}

Position moved(Position from, double east_m, double north_m) {
  return {from.north + static_cast<std::int32_t>(north_m / metres_per_degree * 1e7),
          from.east +
              static_cast<std::int32_t>(east_m / metres_per_degree_east(from.latitude()) * 1e7)};
}

Position position_of(const Signals& signals) {
  return {static_cast<std::int32_t>(signals.steps(Signal::latitude)),
          static_cast<std::int32_t>(signals.steps(Signal::longitude))};
}

/// Circles and twelve-sided polygons in turn, of 50 to 300 m radius.
Geofence some_fence(Position centre, int number, sim::Chance& chance) {
  Geofence fence{
      .name = std::to_string(number), .centre = centre, .radius_m = chance.between(50, 300)};
  if (number % 2 == 0) return fence;
  Ring& ring = fence.polygons.emplace_back().emplace_back();
  for (int corner = 0; corner <= 12; ++corner) {
    const double angle = (corner % 12) * std::numbers::pi / 6;
    ring.push_back(
        moved(centre, fence.radius_m * std::cos(angle), fence.radius_m * std::sin(angle)));
  }
  return fence;
}

/// Vehicles and fences are scattered over one square.
void measure_detectors(int fence_count, double spread_m) {
  sim::Chance chance(3, 0);
  const auto offset = [&] { return chance.between(-spread_m / 2, spread_m / 2); };
  std::vector<std::vector<Signals>> drives;
  for (std::uint64_t number = 0; number < 200; ++number) {
    const double east_m = offset();
    const double north_m = offset();
    for (Signals& signals : drives.emplace_back(simulated_drive(number, 3'600))) {
      const Position position = moved(position_of(signals), east_m, north_m);
      signals.set_steps(Signal::latitude, position.north);
      signals.set_steps(Signal::longitude, position.east);
    }
  }
  const Position middle = position_of(simulated_drive(0, 1).front());
  std::vector<Fence> fences;
  fences.reserve(static_cast<std::size_t>(fence_count));
  for (int id = 0; id < fence_count; ++id) {
    fences.emplace_back(id, some_fence(moved(middle, offset(), offset()), id, chance), Time{});
  }
  const Rulebook rulebook({{start, RuleSet{{.speed_limit_kph = 80}}}}, std::move(fences));

  std::size_t readings = 0;
  std::size_t events = 0;
  const std::clock_t began = std::clock();
  for (int repeat = 0; repeat < 3; ++repeat) {
    for (const std::vector<Signals>& drive : drives) {
      Detector detector(std::to_string(readings));
      Findings findings;
      Time at = start;
      for (const Signals& signals : drive) detector.take(at += 1s, signals, rulebook, findings);
      readings += drive.size();
      events += findings.events.size();
    }
  }
  const double cpu_s = static_cast<double>(std::clock() - began) / CLOCKS_PER_SEC;
  fmt::print("rate {}\nevents {}\n", static_cast<double>(readings) / cpu_s, events);
}

class Loader {
 public:
  explicit Loader(const std::string& url) : db_(url) {}

  /// Returns the milliseconds that detection took.
  double load(std::vector<TrackChange> tracks) {
    pg::Transaction transaction(db_);
    store_.store(db_, tracks, Pass::first);
    const auto began = std::chrono::steady_clock::now();
    detection_.update(db_, tracks, Pass::first);
    const std::chrono::duration<double, std::milli> took = std::chrono::steady_clock::now() - began;
    transaction.commit();
    return took.count();
  }

 private:
  pg::Connection db_;
  ReadingStore store_;
  Detection detection_;
};

TrackChange readings_of(std::string vehicle_id, std::span<const Signals> drive, Time first) {
  TrackChange track{.vehicle_id = std::move(vehicle_id), .source = "bench"};
  for (const Signals& signals : drive) {
    track.appended.push_back({{.measured_at = first, .signals = signals}, first});
    first += 1s;
  }
  return track;
}

void measure_loader(const std::string& url) {
  std::vector<std::vector<Signals>> drives;
  drives.reserve(100);
  for (std::uint64_t number = 0; number < 100; ++number)
    drives.push_back(simulated_drive(number, 1'400));
  const auto turn = [&](std::size_t second, std::size_t length) {
    std::vector<TrackChange> tracks;
    for (std::size_t vehicle = 0; vehicle < 10'000; ++vehicle) {
      // Those that share a drive are ten seconds apart in it.
      const auto part =
          std::span(drives[vehicle % 100]).subspan(vehicle / 100 * 10 + second, length);
      tracks.push_back(readings_of(fmt::format("V{}", vehicle), part, start + second * 1s));
    }
    return tracks;
  };

  Loader loader(url);
  double backlog_ms = 0;
  for (std::size_t second = 0; second < 300; second += 25)
    backlog_ms += loader.load(turn(second, 25));
  double live_ms = 0;
  for (std::size_t second = 300; second < 320; ++second) live_ms += loader.load(turn(second, 1));
  fmt::print("backlog_rate {}\nlive_turn_ms {}\n", 3e9 / backlog_ms, live_ms / 20);
  fmt::print("restart_ms {}\n", Loader(url).load(turn(320, 1)));

  const std::vector<Signals> day = simulated_drive(0, 86'400);
  loader.load({readings_of("long", day, start - 24h)});
  const metrics::Counter recomputed("waybill_detect_recomputed_readings_total", "");
  double most = 0;
  double stray_ms = 0;
  for (std::size_t stray = 1; stray <= 50; ++stray) {
    const double before = recomputed.value();
    const std::size_t second = stray * 1'601;
    stray_ms +=
        loader.load({readings_of("long", {&day[second], 1}, start - 24h + second * 1s + 500ms)});
    most = std::max(most, recomputed.value() - before);
  }
  fmt::print("stray_minutes {}\nstray_ms {}\n", most / 60, stray_ms / 50);
}

}  // namespace

int main(int argc, char** argv) {
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  if (arguments.size() == 3 && arguments[0] == "detectors") {
    measure_detectors(std::stoi(arguments[1]), std::stod(arguments[2]) * 1'000);
  } else if (arguments.size() == 2 && arguments[0] == "loader") {
    measure_loader(arguments[1]);
  } else {
    return 2;
  }
}
