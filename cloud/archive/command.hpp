#pragma once

#include "shared/runtime/command_line.hpp"

namespace waybill::cloud {

/// `waybill archive list|export|verify`
void define_archive(Command program);

}  // namespace waybill::cloud
