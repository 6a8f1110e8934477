#pragma once

#include "shared/runtime/command_line.hpp"

namespace waybill::sim {

/// Adds every subcommand of `waybill-sim`.
void define_commands(Command program);

}  // namespace waybill::sim
