#pragma once

#include <array>
#include <map>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "cloud/windows/window_settings.hpp"
#include "shared/model/transit.hpp"

namespace waybill::cloud {

inline constexpr std::chrono::minutes window_length{5};

/// Precondition: it is not before 1970.
constexpr Time window_start_of(Time measured_at) {
  const auto minute = std::chrono::floor<std::chrono::minutes>(measured_at);
  return minute - minute.time_since_epoch() % window_length;
}

enum class Dimension { line, station, transit_operator, network };
inline constexpr std::array<const char*, 4> dimension_names{"line", "station", "operator",
                                                            "network"};

/// What a window says of one line, station, operator or network.
struct Figures {
  std::int32_t count = 0;  ///< Of the known values, which the next three are made of.
  std::int64_t sum_s = 0;
  std::int32_t p90_s = 0;
  std::int32_t max_s = 0;
  std::int32_t late = 0;
  std::int32_t cancelled = 0;
  std::int32_t unknown = 0;
  std::string name;
  std::string mode;
  std::optional<Coordinates> place;

  bool operator==(const Figures&) const = default;
};

/// Five minutes of one source. It keeps every distinct version of each measurement, with the time
/// at which that was first received, and its figures depend on that set alone: so neither order nor
/// repeats can change them.
class Window {
 public:
  enum class Effect {
    none,     ///< A repeat.
    amended,  ///< A repeat that was received sooner, or that has other names.
    added,
  };

  struct Change {
    Dimension dimension;
    std::string_view id;     ///< Empty for the network.
    const Figures* figures;  ///< Null if nothing is left to say of it.
    bool replaces;           ///< Whether earlier figures were given for it.
  };

  Window(Time start, const WindowSettings& settings)
      : closes_at_(start + window_length + settings.tolerance), late_(settings.late) {}
  Window(const Window&) = delete;
  Window& operator=(const Window&) = delete;

  /// Precondition: `measured_at` is in the window.
  Effect add(const Delay& delay, Time received_at);
  Effect add(const Arrival& arrival, Time received_at);

  /// The figures that differ from those of the last call. They last until the next.
  std::vector<Change> take_changes();

  /// What is first received after this is late.
  Time closes_at() const { return closes_at_; }
  /// Whether its values are waits, and not delays.
  bool holds_waits() const { return holds_waits_; }
  std::size_t versions() const { return versions_; }

 private:
  struct Group {
    std::string_view id;
    Time named_at = Time::min();
    Figures next;  ///< Its names always; its numbers during `take_changes`.
    std::vector<std::int32_t> values;
    std::optional<Figures> given;
  };
  /// One for each dimension; null where the record does not say.
  using Groups = std::array<Group*, dimension_names.size()>;

  /// Of the versions of one measurement, the greatest wins.
  struct Version {
    Time measured_at;
    std::optional<std::int32_t> rank;  ///< The delay, or the wait negated.
    Groups groups;

    bool outranks(const Version& other) const;
    bool operator<(const Version& other) const;
  };
  enum class Kind { delay, cancellation, wait };
  struct Measurement {
    Kind kind;
    std::map<Version, Time> first_received;
  };

  struct Naming {
    std::string_view id, name, mode;
    std::optional<Coordinates> place;
  };
  /// `namings` are of the line, the station and the operator.
  Effect add(std::string key, Kind kind, Version version, const std::array<Naming, 3>& namings,
             Time received_at);
  void tally(const Measurement& measurement) const;

  Time closes_at_;
  LatePolicy late_;
  bool holds_waits_ = false;
  std::size_t versions_ = 0;
  std::unordered_map<std::string, Measurement> measurements_;  ///< By natural key.
  std::array<std::unordered_map<std::string, Group>, dimension_names.size()> groups_;
};

}  // namespace waybill::cloud
