#pragma once

#include "shared/runtime/command_line.hpp"

namespace waybill::edge {

/// Adds `run`, `check` and `status`.
void define_agent_commands(Command program);

}  // namespace waybill::edge
