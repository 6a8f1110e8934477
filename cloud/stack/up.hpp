#pragma once

#include "shared/runtime/command_line.hpp"

namespace waybill::cloud {

/// `waybill up`: the whole cloud side, with servers of its own, in one folder.
void define_up(Command program);

}  // namespace waybill::cloud
