#include "sim/transit/network.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "shared/formats/gtfs/service_time.hpp"
#include "shared/runtime/config_error.hpp"

namespace waybill::sim::transit {
namespace {

using namespace std::chrono;

constexpr int headway_s = 86'400 / trips_per_day;
constexpr int last_call = stops_per_line - 1;

/// Keeps apart the chances that are drawn for different ends.
enum Topic { layout, punctuality, cancellation, disruption };

formats::TimeZone find_zone() {
  const Result<formats::TimeZone> zone = formats::TimeZone::find(zone_name);
  if (!zone) throw ConfigError(zone.error().message);
  return *zone;
}

}  // namespace

std::string Station::id() const {
  return fmt::format("S{}_{}", east + 500, north + 500);
}
std::string Station::platform_id(int direction) const {
  return id() + (direction == 0 ? 'a' : 'b');
}
std::string Station::name() const {
  static constexpr std::array firsts{"Beuken", "Molen",  "Kerk",  "Linden", "Haven",
                                     "Tulpen", "Berken", "Duin",  "Sluis",  "Polder",
                                     "Eiken",  "Markt",  "Wilgen"};
  static constexpr std::array lasts{"laan", "straat", "plein", "weg",    "park", "brug",
                                    "kade", "dreef",  "hof",   "singel", "dijk"};
  return std::string(firsts[(east + 500) % firsts.size()]) + lasts[(north + 500) % lasts.size()];
}
double Station::latitude() const {
  return 52.09 + north * 0.0054;
}
double Station::longitude() const {
  return 5.12 + east * 0.0088;
}

std::string Trip::id() const {
  return fmt::format("T{}-{}{}{:02}", line + 1, weekday, direction, number);
}

Network::Network(std::uint64_t seed, int lines) : seed_(seed), zone_(find_zone()) {
  const double reach = std::min(2 * std::sqrt(lines), 60.0);
  for (int line = 0; line < lines; ++line) {
    int drawn = 0;
    const auto draw = [&] { return chance({layout, line, drawn++}); };
    const double east = (2 * draw() - 1) * reach;
    const double north = (2 * draw() - 1) * reach;
    const double angle = draw() * std::numbers::pi;
    // Each hop moves one whole step along one axis, so no station comes twice.
    const double step = 1 / std::max(std::abs(std::cos(angle)), std::sin(angle));
    Route route{.hop_s = 90 + static_cast<int>(draw() * 60),
                .first_departure_s = 4 * 3'600 + static_cast<int>(draw() * 20) * 60};
    for (int call = 0; call < stops_per_line; ++call) {
      const double along = (call - last_call / 2.0) * step;
      route.stations[call] = {static_cast<int>(std::floor(east + along * std::cos(angle))),
                              static_cast<int>(std::floor(north + along * std::sin(angle)))};
    }
    routes_.push_back(route);
  }
}

double Network::chance(std::initializer_list<std::int64_t> about) const {
  std::uint64_t state = seed_;
  for (const std::int64_t value : about) {  // SplitMix64's finaliser.
    state += static_cast<std::uint64_t>(value) + 0x9e37'79b9'7f4a'7c15;
    state = (state ^ state >> 30) * 0xbf58'476d'1ce4'e5b9;
    state = (state ^ state >> 27) * 0x94d0'49bb'1331'11eb;
    state ^= state >> 31;
  }
  return std::ldexp(static_cast<double>(state >> 11), -53);
}

std::string Network::line_id(int line) {
  return fmt::format("L{}", line + 1);
}

Station Network::station(const Trip& trip, int call) const {
  return routes_[trip.line].stations[trip.direction == 0 ? call : last_call - call];
}

int Network::scheduled_s(const Trip& trip, int call) const {
  const Route& route = routes_[trip.line];
  return route.first_departure_s + trip.number * headway_s + call * route.hop_s;
}

Time Network::scheduled(const Run& run, int call) const {
  return run.day_start + seconds(scheduled_s(run.trip, call));
}

Network::Incident Network::incident(int line, Time time) const {
  const minutes offset(static_cast<int>(chance({disruption, line}) * 60));
  const Time start = floor<hours>(time - offset) + offset;
  const double luck = chance({disruption, line, unix_ms(start)});
  return {start, luck < 0.25 ? 180 + static_cast<int>(luck * 4 * 540) : 0};
}

Time Network::actual(const Run& run, int call) const {
  const Time planned = scheduled(run, call);
  const Incident trouble = incident(run.trip.line, planned);
  const double swell = std::sin(std::numbers::pi * (planned - trouble.start) / 1h);
  const double drift =
      chance({punctuality, run.trip.line, run.trip.direction, unix_ms(scheduled(run, 0))}) * 150 -
      40;
  return planned + seconds(std::lround(trouble.peak_s * swell * swell + drift * call / last_call));
}

bool Network::is_cancelled(const Run& run) const {
  return chance({cancellation, run.trip.line, run.trip.direction, unix_ms(scheduled(run, 0))}) <
         0.015;
}

std::vector<Run> Network::runs_at(Time time) const {
  std::vector<Run> runs;
  const sys_days today(floor<days>(zone_.to_local(time)).time_since_epoch());
  for (const sys_days date : {today - days(1), today}) {
    const Time day_start = formats::gtfs::instant_of(zone_, date, 0);
    const auto day = static_cast<int>(weekday(date).iso_encoding()) - 1;
    for (int line = 0; line < lines(); ++line) {
      for (int i = 0; i < 2 * trips_per_day; ++i) {
        const Run run{{line, day, i % 2, i / 2}, date, day_start};
        const Time departure = scheduled(run, 0);
        if (departure > time + 5min) break;
        if (departure > time - 2h && actual(run, last_call) >= time) runs.push_back(run);
      }
    }
  }
  return runs;
}

}  // namespace waybill::sim::transit
