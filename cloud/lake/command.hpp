#pragma once

#include "shared/runtime/command_line.hpp"

namespace waybill::cloud {

void define_lake(Command program);

}  // namespace waybill::cloud
