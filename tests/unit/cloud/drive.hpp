#pragma once

#include <algorithm>
#include <map>

#include "cloud/detect/detector.hpp"

namespace waybill::cloud::test {

/// Readings for one detector, at times in seconds, and what it has made of them.
class Drive {
 public:
  using Values = std::initializer_list<std::pair<Signal, double>>;
  struct Trip {
    double start_s = 0;
    std::optional<double> end_s;
    LegTally tally;

    double km() const { return static_cast<double>(tally.distance_mm) / 1e6; }
  };

  static constexpr Position centre{521'000'000, 51'000'000};
  static Time time_of(double second) {
    return from_unix_ms(1'798'797'600'000 + std::llround(second * 1'000));
  }
  static double second_of(Time time) { return seconds(time - time_of(0)); }
  static double north(double metres) { return centre.latitude() + metres / metres_per_degree; }
  /// A circle around the centre.
  static Fence depot(double radius_m, std::optional<double> speed_limit_kph = {}) {
    const Geofence circle{"depot", {}, centre, radius_m, speed_limit_kph};
    return {1, circle, time_of(-1e6)};
  }

  explicit Drive(Rules rules = {}, std::vector<Fence> fences = {})
      : rulebook_({{time_of(0), RuleSet{rules}}}, std::move(fences)) {}

  /// A latitude alone is on the centre's meridian.
  Drive& at(double second, Values values) {
    Signals signals;
    for (const auto& [signal, value] : values) signals.set(signal, value);
    if (signals.has(Signal::latitude) && !signals.has(Signal::longitude)) {
      signals.set(Signal::longitude, centre.longitude());
    }
    detector_.take(time_of(second), signals, rulebook_, findings_);
    return *this;
  }
  /// The same reading at each step, both ends included.
  Drive& hold(double from, double to, Values values, double step = 1) {
    for (int i = 0; from + i * step <= to; ++i) at(from + i * step, values);
    return *this;
  }
  /// Speeds alone, from time zero.
  Drive& speeds(const std::vector<double>& kph, double step = 1) {
    for (std::size_t i = 0; i < kph.size(); ++i) {
      at(static_cast<double>(i) * step, {{Signal::speed_kph, kph[i]}});
    }
    return *this;
  }
  /// Distances north of the centre, from time zero.
  Drive& places(const std::vector<double>& metres, double step) {
    for (std::size_t i = 0; i < metres.size(); ++i) {
      at(static_cast<double>(i) * step, {{Signal::latitude, north(metres[i])}});
    }
    return *this;
  }

  /// The latest version of each.
  std::vector<EventVersion> events() const {
    std::map<std::tuple<Time, EventType, std::string>, EventVersion> latest;
    for (const auto& event : findings_.events)
      latest[{event.started_at, event.type, event.subject}] = event;
    std::vector<EventVersion> events;
    events.reserve(latest.size());
    for (const auto& [key, event] : latest) events.push_back(event);
    return events;
  }
  /// Such as `idling 0-200, low_fuel 30-`.
  std::string story() const {
    const auto whole = [](Time time) { return std::to_string(std::lround(second_of(time))); };
    std::string text;
    for (const EventVersion& event : events()) {
      text += (text.empty() ? "" : ", ") + std::string(name_of(event.type)) + " " +
              whole(event.started_at);
      if (event.ended_at != event.started_at)
        text += "-" + (event.ended_at ? whole(*event.ended_at) : "");
    }
    return text;
  }
  std::vector<Trip> trips() const {
    std::vector<Trip> trips;
    for (const Leg& leg : findings_.legs) {
      const double start_s = second_of(leg.started_at);
      if (trips.empty() || trips.back().start_s != start_s) trips.push_back({start_s});
      trips.back().tally.add(leg.tally);
      if (leg.is_last) trips.back().end_s = second_of(leg.reached_at);
    }
    return trips;
  }

 private:
  Rulebook rulebook_;
  Detector detector_{"van"};
  Findings findings_;
};

}  // namespace waybill::cloud::test
