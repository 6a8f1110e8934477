#include "shared/formats/units.hpp"

#include <fmt/core.h>

#include <array>
#include <functional>
#include <map>
#include <numbers>
#include <vector>

#include "shared/model/text.hpp"

namespace waybill::formats {
namespace {

enum class Quantity { speed, length, temperature, share, angle, rotation, volume, pressure, time };

struct Unit {
  Quantity quantity;
  Conversion to_base;
  std::vector<std::string_view>
      names;  ///< The usual one first. `\260` is the degree sign of Latin-1.
};

const std::vector<Unit>& units() {
  using enum Quantity;
  constexpr double pi = std::numbers::pi;
  static const std::vector<Unit> table{
      {speed, {1}, {"km/h", "kph", "kmh", "kmph", "km/hr", "kilometers/hour", "kilometres/hour"}},
      {speed, {1.609344}, {"mph", "mi/h", "miles/hour", "miles/h"}},
      {speed, {3.6}, {"m/s", "mps", "m/sec", "meters/second", "metres/second"}},
      {speed, {0.036}, {"cm/s"}},
      {speed, {1.852}, {"kn", "kt", "kts", "knot", "knots"}},
      {length, {1'000}, {"km", "kms", "kilometer", "kilometers", "kilometre", "kilometres"}},
      {length, {1}, {"m", "meter", "meters", "metre", "metres"}},
      {length, {0.01}, {"cm"}},
      {length, {0.001}, {"mm"}},
      {length, {1'609.344}, {"mi", "mile", "miles"}},
      {length, {0.3048}, {"ft", "foot", "feet"}},
      {temperature,
       {1},
       {"degC", "C", "°C", "ºC", "℃", "\260C", "celsius", "degrees C", "degrees celsius",
        "deg celsius"}},
      {temperature,
       {5.0 / 9, -160.0 / 9},
       {"degF", "F", "°F", "ºF", "℉", "\260F", "fahrenheit", "degrees F", "degrees fahrenheit"}},
      {temperature, {1, -273.15}, {"K", "kelvin"}},
      {share, {1}, {"%", "percent", "pct", "percentage"}},
      {share, {100}, {"ratio", "fraction"}},
      {angle, {1}, {"deg", "°", "º", "\260", "degree", "degrees"}},
      {angle, {180 / pi}, {"rad", "radian", "radians"}},
      {angle, {1 / 3'600'000.0}, {"mas", "milliarcseconds"}},
      {rotation, {1}, {"rpm", "1/min", "r/min", "rev/min", "U/min", "tr/min", "min-1"}},
      {rotation, {60}, {"Hz", "1/s", "rps", "rev/s"}},
      {rotation, {30 / pi}, {"rad/s"}},
      {volume, {1}, {"l", "liter", "liters", "litre", "litres"}},
      {volume, {0.001}, {"ml"}},
      {pressure, {1}, {"kPa"}},
      {pressure, {0.001}, {"Pa"}},
      {pressure, {100}, {"bar"}},
      {pressure, {6.894757293168}, {"psi"}},
      {time, {1}, {"s", "sec", "second", "seconds"}},
      {time, {0.001}, {"ms", "milliseconds"}},
      {time, {60}, {"min", "minute", "minutes"}},
      {time, {3'600}, {"h", "hr", "hour", "hours"}},
  };
  return table;
}

/// What spellings of one name have in common: `Miles per hour` gives `miles/hour`.
std::string plain(std::string_view name) {
  std::string text = lower_case(name);
  std::erase_if(text, [](char c) { return c == ' ' || c == '_'; });
  if (const auto per = text.find("per", 1); per != std::string::npos) text.replace(per, 3, "/");
  return text;
}

const Unit* find_unit(std::string_view name) {
  static const auto by_name = [] {
    std::map<std::string, const Unit*, std::less<>> all;
    for (const Unit& unit : units()) {
      for (const std::string_view spelling : unit.names) all.emplace(plain(spelling), &unit);
    }
    return all;
  }();
  const auto found = by_name.find(plain(name));
  return found == by_name.end() ? nullptr : found->second;
}

/// Advice on what to write in place of `typed`, for a value that must become `target`.
std::string advice(std::string_view typed, const Unit& target) {
  std::vector<std::string_view> names;
  std::string list;
  for (const Unit& unit : units()) {
    if (unit.quantity != target.quantity) continue;
    names.push_back(unit.names.front());
    list += fmt::format("{}{}", list.empty() ? "" : ", ", names.back());
  }
  const std::string suggestion = did_you_mean(typed, names);
  return suggestion.empty() ? fmt::format(" (use one of {})", list) : suggestion;
}

}  // namespace

Result<Conversion> find_conversion(std::string_view from, std::string_view to) {
  if (from == to) return Conversion{};
  const Unit* source = find_unit(from);
  const Unit* target = find_unit(to);
  if (target == nullptr) {
    return Error{fmt::format("cannot convert {} to {}", quoted(from), quoted(to))};
  }
  if (source == nullptr) {
    return Error{fmt::format("unknown unit {}{}", quoted(from), advice(from, *target))};
  }
  if (source->quantity != target->quantity) {
    return Error{fmt::format("cannot convert {} to {}{}", quoted(from), to, advice(from, *target))};
  }
  const double scale = target->to_base.scale;
  return Conversion{source->to_base.scale / scale,
                    (source->to_base.offset - target->to_base.offset) / scale};
}

}  // namespace waybill::formats
