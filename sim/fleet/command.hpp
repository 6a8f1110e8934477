#pragma once

#include "shared/runtime/command_line.hpp"

namespace waybill::sim {

/// Adds `waybill-sim fleet`.
void define_fleet(Command program);

}  // namespace waybill::sim
