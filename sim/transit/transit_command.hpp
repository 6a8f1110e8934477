#pragma once

#include "shared/runtime/command_line.hpp"

namespace waybill::sim {

/// `waybill-sim transit`
void define_transit(Command program);

}  // namespace waybill::sim
