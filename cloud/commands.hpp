#pragma once

#include "shared/runtime/command_line.hpp"

namespace waybill::cloud {

/// Adds every subcommand of `waybill`.
void define_commands(Command program);

}  // namespace waybill::cloud
