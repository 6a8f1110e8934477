#pragma once

#include "shared/runtime/command_line.hpp"

namespace waybill::edge {

/// Adds `normalize`, which prints the records of a file as JSON Lines.
void define_normalize(Command program);

}  // namespace waybill::edge
