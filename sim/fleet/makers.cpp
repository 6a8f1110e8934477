#include "sim/fleet/makers.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace waybill::sim {
namespace {

using enum Signal;

std::string to_the_second(Time time) {
  return format_time(time).substr(0, 19);
}

std::string ford(const Reading& reading) {
  const auto value = [&](Signal signal) { return *reading.signals.get(signal); };
  return fmt::format(R"({{"vehicleId":"{}","timestamp":"{}Z","speedMph":{:.3f},"fuelLevelPct":{},)"
                     R"("engineTempF":{:.2f},"latitude":{},"longitude":{},"ignitionOn":{}}})",
                     reading.vehicle_id, to_the_second(reading.measured_at),
                     value(speed_kph) / 1.609344, value(fuel_pct), value(coolant_c) * 1.8 + 32,
                     value(latitude), value(longitude), value(ignition) != 0);
}

std::string toyota(const Reading& reading) {
  const auto value = [&](Signal signal) { return *reading.signals.get(signal); };
  return fmt::format(
      R"({{"vehicle_id":"{}","recorded_at_ms":{},"velocity_kmh":{},"fuel_ratio":{:.4f},)"
      R"("coolant_temp_c":{},"gps":{{"lat":{},"lon":{}}},"engine_on":{}}})",
      reading.vehicle_id, unix_ms(reading.measured_at), value(speed_kph), value(fuel_pct) / 100,
      value(coolant_c), value(latitude), value(longitude), value(ignition) != 0);
}

std::string bmw(const Reading& reading) {
  const auto value = [&](Signal signal) { return *reading.signals.get(signal); };
  return fmt::format(R"({{"fahrzeug_id":"{}","zeitstempel":"{}+01:00","geschwindigkeit_kmh":{},)"
                     R"("tankfuellung_prozent":{},"motortemperatur_c":{},)"
                     R"("position":{{"breite":{},"laenge":{}}},"zuendung":"{}"}})",
                     reading.vehicle_id, to_the_second(reading.measured_at + std::chrono::hours(1)),
                     value(speed_kph), value(fuel_pct), value(coolant_c), value(latitude),
                     value(longitude), value(ignition) != 0 ? "AN" : "AUS");
}

}  // namespace

Signals sense(const Condition& condition, Chance& chance) {
  const Ground ground = to_ground(condition.place);
  const Position position =
      to_position({ground.east_m + chance.noise(3), ground.north_m + chance.noise(3)});
  const double wheels_kph = condition.speed_mps * 3.6 + chance.noise(0.4);
  const auto rounded = [](double value, double steps) { return std::round(value * steps) / steps; };

  Signals signals;
  signals.set(speed_kph, condition.speed_mps > 0 ? rounded(std::max(wheels_kph, 0.0), 10) : 0);
  signals.set(latitude, rounded(position.latitude, 1e6));
  signals.set(longitude, rounded(position.longitude, 1e6));
  signals.set(fuel_pct, condition.fuel_pct + chance.noise(0.02));
  signals.set(coolant_c, condition.coolant_c + chance.noise(0.1));
  signals.set(ignition, condition.ignition ? 1 : 0);
  return signals;
}

const std::array<Maker, 3> makers{{
    {"ford", "FORD", 0, ford},
    {"toyota", "TOYOTA", 0, toyota},
    {"bmw", "BMW", 8, bmw},
}};

}  // namespace waybill::sim
