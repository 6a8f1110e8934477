#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <string>
#include <vector>

#include "shared/formats/time_zone.hpp"

// A made-up transit network around Utrecht, and how it runs. All of it follows from a seed and the
// time, so that any moment can be asked for, in any order.
namespace waybill::sim::transit {

inline constexpr const char* zone_name = "Europe/Amsterdam";
inline constexpr int stops_per_line = 25;
inline constexpr int trips_per_day = 72;  ///< In each direction: every 20 minutes from 04:00.

struct Operator {
  const char* id;
  const char* name;
  int route_type;
  bool states_delays;  ///< Else its feed gives only times, which need the schedule.
};
inline constexpr std::array<Operator, 4> operators{{{"DOM", "Domstad Bus", 3, true},
                                                    {"VECHT", "Vecht Tram", 0, true},
                                                    {"LEK", "Lek Lijnen", 3, true},
                                                    {"HEUVEL", "Heuvelrug Spoor", 2, false}}};

/// A point on a grid of 600 m, with a platform for each direction.
struct Station {
  int east = 0;
  int north = 0;

  std::string id() const;
  std::string platform_id(int direction) const;
  std::string name() const;
  double latitude() const;
  double longitude() const;

  auto operator<=>(const Station&) const = default;
};

/// An entry of the timetable, which is another for each day of the week.
struct Trip {
  int line = 0;
  int weekday = 0;  ///< From Monday.
  int direction = 0;
  int number = 0;

  std::string id() const;
};

/// A trip on one day.
struct Run {
  Trip trip;
  std::chrono::sys_days service_date;
  Time day_start;
};

class Network {
 public:
  Network(std::uint64_t seed, int lines);

  int lines() const { return static_cast<int>(routes_.size()); }
  static std::string line_id(int line);
  static const Operator& operator_of(int line) { return operators[line % operators.size()]; }

  /// `call` counts a trip's stops from zero.
  Station station(const Trip& trip, int call) const;
  /// The scheduled time, in seconds of the service day.
  int scheduled_s(const Trip& trip, int call) const;

  /// The runs that are under way or about to leave.
  std::vector<Run> runs_at(Time time) const;
  Time scheduled(const Run& run, int call) const;
  /// When the vehicle is really there.
  Time actual(const Run& run, int call) const;
  bool is_cancelled(const Run& run) const;

  /// Now and then a line has an hour in which its delay builds to a peak and recovers.
  struct Incident {
    Time start;
    int peak_s = 0;  ///< Zero if the hour is a quiet one.
  };
  Incident incident(int line, Time time) const;

  /// A number in [0, 1) that depends only on the seed and on these.
  double chance(std::initializer_list<std::int64_t> about) const;

 private:
  struct Route {
    std::array<Station, stops_per_line> stations;
    int hop_s;
    int first_departure_s;
  };

  std::uint64_t seed_;
  formats::TimeZone zone_;
  std::vector<Route> routes_;
};

}  // namespace waybill::sim::transit
