#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "cloud/geofences/position.hpp"
#include "shared/model/time.hpp"

// What detectors give. A type that is part of their state lists its members in `fields`.
namespace waybill::cloud {

/// Before and after every reading.
inline constexpr Time dawn = from_unix_ms(0);
inline constexpr Time dusk = from_unix_ms(253'402'300'799'000);

enum class EventType : std::uint8_t {
  hard_brake,
  idling,
  geofence_enter,
  geofence_exit,
  low_fuel,
  low_battery,
  speeding,
};

inline constexpr std::array<std::string_view, 7> event_type_names{
    "hard_brake", "idling",      "geofence_enter", "geofence_exit",
    "low_fuel",   "low_battery", "speeding"};

constexpr std::string_view name_of(EventType type) {
  return event_type_names[static_cast<std::size_t>(type)];
}

/// An event, as it stood after one reading. Its type, subject and start tell it from any other of
/// its track, and its latest version is the truth.
struct EventVersion {
  Time as_of{};
  EventType type{};
  std::string subject;  ///< The geofence, or nothing.
  Time started_at{};
  std::optional<Time> ended_at;
  std::optional<Position> place;
  std::string details;  ///< A JSON object.

  bool operator==(const EventVersion&) const = default;
};

/// What adds up along a trip, in whole numbers so that the order of adding cannot matter.
struct LegTally {
  std::int64_t distance_mm = 0;
  std::optional<std::int64_t> idle_ms;
  std::optional<std::int64_t> fuel_used;  ///< In hundredths of a percent, like the next.
  std::optional<std::int64_t> battery_used;
  std::optional<double> top_speed_kph;

  void add(const LegTally& other);

  static auto fields(auto& self) {
    return std::tie(self.distance_mm, self.idle_ms, self.fuel_used, self.battery_used,
                    self.top_speed_kph);
  }
  bool operator==(const LegTally&) const = default;
};

/// What one segment adds to a trip; a later one of that trip and segment replaces it.
/// Trips are kept as legs so that a late reading changes one leg, and not the state ever after.
struct Leg {
  Time segment{};
  Time started_at{};  ///< Of the trip, like `start`.
  std::optional<Position> start;
  Time reached_at{};
  std::optional<Position> reached;
  LegTally tally;
  bool is_last = false;

  bool operator==(const Leg&) const = default;
};

/// The state after all of a track's readings before `at`, where a segment begins.
struct Checkpoint {
  Time at{};
  std::string state;

  bool operator==(const Checkpoint&) const = default;
};

/// Each list is in order of time.
struct Findings {
  std::vector<EventVersion> events;
  std::vector<Leg> legs;
  std::vector<Checkpoint> checkpoints;

  bool empty() const { return events.empty() && legs.empty() && checkpoints.empty(); }
  bool operator==(const Findings&) const = default;
};

}  // namespace waybill::cloud
