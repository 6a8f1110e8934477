#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

namespace waybill {

/// The signal catalogue. The order is part of the stored formats: add at the end only.
enum class Signal : std::uint8_t {
  speed_kph,
  latitude,
  longitude,
  heading_deg,
  altitude_m,
  fuel_pct,
  battery_pct,
  odometer_km,
  engine_rpm,
  coolant_c,
  outside_c,
  ignition,  ///< 1 for on, 0 for off.
};

struct SignalInfo {
  Signal signal;
  std::string_view name;
  std::string_view unit;
  double steps_per_unit;  ///< The inverse of the resolution.
  double min;             ///< A value outside min to max is no measurement of a vehicle.
  double max;
};

inline constexpr std::array<SignalInfo, 12> catalogue{{
    {Signal::speed_kph, "speed_kph", "km/h", 100, 0, 600},
    {Signal::latitude, "latitude", "deg", 1e7, -90, 90},
    {Signal::longitude, "longitude", "deg", 1e7, -180, 180},
    {Signal::heading_deg, "heading_deg", "deg", 10, 0, 360},
    {Signal::altitude_m, "altitude_m", "m", 10, -5'000, 20'000},
    {Signal::fuel_pct, "fuel_pct", "%", 100, 0, 100},
    {Signal::battery_pct, "battery_pct", "%", 100, 0, 100},
    {Signal::odometer_km, "odometer_km", "km", 1'000, 0, 21'100'000},
    {Signal::engine_rpm, "engine_rpm", "rpm", 8, 0, 30'000},
    {Signal::coolant_c, "coolant_c", "degC", 10, -80, 250},
    {Signal::outside_c, "outside_c", "degC", 10, -100, 100},
    {Signal::ignition, "ignition", "", 1, 0, 1},
}};

constexpr std::size_t index_of(Signal signal) {
  return static_cast<std::size_t>(signal);
}
constexpr const SignalInfo& info(Signal signal) {
  return catalogue[index_of(signal)];
}

/// The signal of that name, in any letter case.
std::optional<Signal> find_signal(std::string_view name);

/// The known values of catalogue signals, each a whole number of steps of its resolution.
/// Unknown is never zero: a signal is either present or not.
class Signals {
 public:
  bool empty() const { return mask_ == 0; }
  bool has(Signal signal) const { return (mask_ & bit(signal)) != 0; }
  /// Bit `index_of(signal)` is set for each signal that is present.
  std::uint32_t mask() const { return mask_; }

  /// The value in the catalogue's unit.
  std::optional<double> get(Signal signal) const {
    if (!has(signal)) return std::nullopt;
    return static_cast<double>(steps(signal)) / info(signal).steps_per_unit;
  }
  /// Zero for an absent signal.
  std::int64_t steps(Signal signal) const { return steps_[index_of(signal)]; }

  /// Rounds to the resolution. Returns false, and changes nothing, for a value out of range or NaN.
  bool set(Signal signal, double value) {
    const double scaled = value * info(signal).steps_per_unit;
    if (!(scaled > -1e15 && scaled < 1e15)) return false;
    return set_steps(signal, static_cast<std::int64_t>(scaled + (scaled < 0 ? -0.5 : 0.5)));
  }
  bool set_steps(Signal signal, std::int64_t steps) {
    const SignalInfo& about = info(signal);
    const auto wide = static_cast<double>(steps);
    if (wide < about.min * about.steps_per_unit || wide > about.max * about.steps_per_unit) {
      return false;
    }
    steps_[index_of(signal)] = steps;
    mask_ |= bit(signal);
    return true;
  }
  void clear(Signal signal) {
    steps_[index_of(signal)] = 0;
    mask_ &= ~bit(signal);
  }

  /// Takes from `other` the signals that are absent here. Returns whether there were any.
  bool fill_from(const Signals& other);

  /// Removes half a position, and (0, 0), which receivers send when they have no fix.
  /// Returns whether it removed anything.
  bool drop_false_position();

  bool operator==(const Signals&) const = default;

 private:
  static constexpr std::uint32_t bit(Signal signal) { return 1U << index_of(signal); }

  std::array<std::int64_t, catalogue.size()> steps_{};
  std::uint32_t mask_ = 0;
};

}  // namespace waybill
