#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "shared/model/stamp.hpp"

// The records of transit feeds. Every id, name and mode passes `is_name`, or is empty if it is
// unknown and not marked as required. Prose passes `is_text` and has at most `max_prose_bytes`.
// Every time passes `is_printable`.

namespace waybill {

inline constexpr std::size_t max_prose_bytes = 65'536;
inline constexpr std::size_t max_alert_parts = 20'000;  ///< Periods, or subjects, of one alert.
/// The greatest size of a delay, a wait or a time of day.
inline constexpr std::int32_t max_transit_seconds = 30 * 86'400;

/// A place on Earth, in units of 1e-7 degree.
struct Coordinates {
  std::int32_t latitude_e7 = 0;
  std::int32_t longitude_e7 = 0;

  bool operator==(const Coordinates&) const = default;
};

/// How late one trip was at its next stop. It carries the names of its line and station, because
/// the schedule that has them stays on the gateway.
struct Delay {
  std::string trip_id;  ///< Required.
  std::optional<std::chrono::sys_days> service_date;
  std::optional<std::int32_t> start_time_s;  ///< Tells the runs of one trip in a day apart.
  std::string vehicle_id;
  std::string line_id;
  std::string line_name;
  std::string mode;
  std::string operator_id;
  std::string operator_name;
  std::string stop_id;
  std::optional<std::int32_t> stop_sequence;
  std::string station_id;  ///< The stop's parent station, else the stop.
  std::string station_name;
  std::optional<Coordinates> station_place;
  Time measured_at{};
  std::optional<std::int32_t> delay_s;  ///< Negative when early. Unknown is never zero.
  bool cancelled = false;               ///< Then it has no stop and no delay: it is counted apart.
  Stamp stamp;

  bool operator==(const Delay&) const = default;
};

/// How long one vehicle was expected to take to reach one stop.
struct Arrival {
  std::string line_id;  ///< Required.
  std::string line_name;
  std::string mode;
  std::string stop_id;  ///< Required.
  std::string stop_name;
  std::string platform;
  std::string direction;
  std::string destination_id;
  std::string destination_name;
  std::string vehicle_id;
  Time measured_at{};
  std::optional<Time> expected_at;
  std::int32_t wait_s = 0;
  Stamp stamp;

  bool operator==(const Arrival&) const = default;
};

/// One of the statuses that a line had when the record was accepted.
struct LineStatus {
  std::string line_id;  ///< Required.
  std::string line_name;
  std::string mode;
  std::int32_t severity = 0;
  std::string description;  ///< Prose.
  std::string reason;       ///< Prose.
  Stamp stamp;

  bool operator==(const LineStatus&) const = default;
};

struct Stop {
  std::string stop_id;  ///< Required.
  std::string name;
  std::string station_id;  ///< The station that it is part of.
  std::string modes;       ///< Separated by commas.
  std::optional<Coordinates> place;
  Stamp stamp;

  bool operator==(const Stop&) const = default;
};

/// A notice to passengers, as one snapshot of a feed had it.
struct ServiceAlert {
  /// An absent end is open.
  struct Period {
    std::optional<Time> start;
    std::optional<Time> end;

    bool operator==(const Period&) const = default;
  };
  /// The alert is about what matches all the ids that are given.
  struct Subject {
    std::string operator_id;
    std::string line_id;
    std::string trip_id;
    std::string stop_id;

    bool operator==(const Subject&) const = default;
  };

  std::string alert_id;  ///< Required.
  Time measured_at{};
  std::string cause;
  std::string effect;
  std::string severity;
  std::string header;       ///< Prose.
  std::string description;  ///< Prose.
  std::string url;          ///< Prose.
  std::vector<Period> periods;
  std::vector<Subject> subjects;
  Stamp stamp;

  bool operator==(const ServiceAlert&) const = default;
};

/// That a feed answered, and the time it gave for its answer: how a stale feed shows.
struct Snapshot {
  Time measured_at{};
  std::int32_t entities = 0;
  Stamp stamp;

  bool operator==(const Snapshot&) const = default;
};

}  // namespace waybill
