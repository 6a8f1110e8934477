#pragma once

#include "shared/runtime/command_line.hpp"

namespace waybill::sim {

/// `waybill-sim link`
void define_link(Command program);

}  // namespace waybill::sim
