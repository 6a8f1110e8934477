#include "sim/fleet/witness.hpp"

#include "shared/model/json_writer.hpp"

namespace waybill::sim {
namespace {

using namespace std::chrono_literals;

/// Something that goes on for a while, and counts if that is long enough.
struct Spell {
  const char* type;
  Duration shortest;
  bool (*holds)(const Condition&, bool held_before);
};

constexpr std::array<Spell, 5> spells{{
    {"hard_brake", 0s, [](const Condition& now, bool) { return now.braking_hard; }},
    {"idling", 3min,
     [](const Condition& now, bool) { return now.ignition && now.speed_mps * 3.6 < 3; }},
    {"low_fuel", 1min, [](const Condition& now, bool) { return now.fuel_pct < 15; }},
    {"speeding", 1min, [](const Condition& now, bool) { return now.speed_mps * 3.6 > 90; }},
    {"trip", 0s,
     [](const Condition& now, bool begun) {
       return now.ignition && (begun || now.speed_mps * 3.6 >= 8);
     }},
}};

}  // namespace

void Witness::watch(const Condition& condition, Time time, std::string& out) {
  for (std::size_t i = 0; i < spells.size(); ++i) {
    std::optional<Time>& since = since_.at(i);
    if (spells[i].holds(condition, since.has_value())) {
      if (!since) since = time;
    } else if (since) {
      if (last_time_ - *since >= spells[i].shortest) write(spells[i].type, *since, time, out);
      since.reset();
    }
  }
  if (is_in_area(condition.place) != in_area_) {
    in_area_ = !in_area_;
    write(in_area_ ? "geofence_enter" : "geofence_exit", time, time, out);
  }
  last_time_ = time;
}

void Witness::finish(std::string& out) const {
  for (std::size_t i = 0; i < spells.size(); ++i) {
    const std::optional<Time>& since = since_.at(i);
    if (since && last_time_ - *since >= spells[i].shortest) write(spells[i].type, *since, {}, out);
  }
}

void Witness::write(const char* type, Time start, std::optional<Time> end, std::string& out) const {
  JsonWriter json(out);
  json.begin_object().field("kind", "event").field("vehicle_id", vehicle_id_).field("type", type);
  json.field("started_at", start).field("ended_at", end).end_object();
  out += '\n';
}

}  // namespace waybill::sim
