#include "cloud/detect/detector.hpp"

#include <protozero/buffer_string.hpp>

#include "cloud/detect/state_codec.hpp"

namespace waybill::cloud {
namespace {

constexpr std::int64_t state_version = 1;

/// Each vehicle's segments begin at their own offset, so that a fleet's checkpoints are spread out.
Time segment_of(std::string_view vehicle_id, Time at) {
  std::uint32_t hash = 0;
  for (const char byte : vehicle_id)
    hash = (hash + static_cast<unsigned char>(byte)) * 0x9E37'79B1U;
  return at - (at.time_since_epoch() + Duration(hash)) % segment_length;
}

}  // namespace

void Detector::begin_segment(Time at, Findings& out) {
  const bool is_first = !segment_;
  segment_ = segment_of(vehicle_id_, at);
  if (is_first) return;
  trips_.begin_segment();

  StateWriter writer;
  writer.number(state_version);
  walk_state(writer, *this);
  out.checkpoints.push_back({*segment_, std::move(writer.bytes)});
}

Findings Detector::ending(Time last, Time now, const Rulebook& rulebook) const {
  const Rules& rules = *(regime_.covers(last) ? regime_ : rulebook.regime(vehicle_id_, last)).rules;
  const Duration patience = senses_.patience(rules);
  Findings out;
  if (now - last <= patience) return out;

  const Signals nothing;
  const Moment never{.at = dusk, .signals = nothing, .rules = rules, .patience = patience};
  Detector rest = *this;
  rest.idling_.take(never, out);
  rest.speeding_.take(never, std::nullopt, out);
  if (now - last > rules.trip_end_after) {
    rest.trips_.begin_segment();
    rest.trips_.take(never, dusk, out);
  }
  return out;
}

bool Detector::restore(std::string_view state) {
  *this = Detector(vehicle_id_);
  Detector restored = *this;
  StateReader reader{state.data(), state.data() + state.size()};
  try {
    if (reader.number(0) != state_version) return false;
    walk_state(reader, restored);
  } catch (const protozero::exception&) {
    return false;
  }
  if (reader.next != reader.end) return false;
  *this = std::move(restored);
  return true;
}

void Detector::detect(Time at, const Signals& signals, const Rulebook& rulebook, Findings& out) {
  if (!regime_.covers(at)) regime_ = rulebook.regime(vehicle_id_, at);
  const Rules& rules = *regime_.rules;
  const Moment moment = senses_.take(at, signals, rules);

  hard_brake_.take(moment, out);
  idling_.take(moment, out);
  crossings_.take(moment, vehicle_id_, regime_, out);
  speeding_.take(moment, crossings_.speed_limit_kph(moment), out);
  fuel_.take(moment,
             {Signal::fuel_pct, EventType::low_fuel, rules.low_fuel_pct, rules.low_fuel_rearm_pct,
              rules.low_fuel_after},
             out);
  battery_.take(moment,
                {Signal::battery_pct, EventType::low_battery, rules.low_battery_pct,
                 rules.low_battery_rearm_pct, rules.low_battery_after},
                out);
  trips_.take(moment, *segment_, out);
}

}  // namespace waybill::cloud
