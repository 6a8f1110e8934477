#pragma once

#include "shared/runtime/command_line.hpp"

namespace waybill::cloud {

/// `waybill gateway add|set|list|revoke`
void define_gateway(Command program);

}  // namespace waybill::cloud
