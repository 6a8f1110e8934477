#pragma once

#include "shared/runtime/command_line.hpp"

namespace waybill::edge {

/// Adds every subcommand of `waybill-edge`.
void define_commands(Command program);

}  // namespace waybill::edge
