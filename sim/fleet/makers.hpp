#pragma once

#include <array>
#include <string>
#include <string_view>

#include "shared/model/reading.hpp"
#include "sim/fleet/vehicle.hpp"

namespace waybill::sim {

/// What the sensors of a vehicle say of its condition, noise and all. Every maker's payload can
/// state these values exactly, so this is also what the pipeline must store.
Signals sense(const Condition& condition, Chance& chance);

/// How one maker publishes. The shapes are the project's own, not the makers' real ones.
struct Maker {
  std::string_view name;  ///< Of its format, and of its source.
  std::string_view id_prefix;
  int publishes_after_s;
  std::string (*payload)(const Reading&);
};

extern const std::array<Maker, 3> makers;

}  // namespace waybill::sim
