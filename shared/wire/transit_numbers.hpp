#pragma once

#include <chrono>
#include <concepts>
#include <cstdint>

// The scalar fields of transit records, as the 64-bit integers that both their encodings store.
namespace waybill::wire {

constexpr std::int64_t to_number(std::integral auto value) {
  return static_cast<std::int64_t>(value);
}
template <class Unit>
constexpr std::int64_t to_number(std::chrono::sys_time<Unit> time) {
  return time.time_since_epoch().count();
}

/// Returns whether the number fits.
template <std::integral Value>
constexpr bool from_number(std::int64_t number, Value& value) {
  value = static_cast<Value>(number);
  return to_number(value) == number;
}
template <class Unit>
constexpr bool from_number(std::int64_t number, std::chrono::sys_time<Unit>& time) {
  time = std::chrono::sys_time<Unit>(Unit(static_cast<typename Unit::rep>(number)));
  return to_number(time) == number;
}

}  // namespace waybill::wire
