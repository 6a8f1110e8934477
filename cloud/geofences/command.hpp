#pragma once

#include "shared/runtime/command_line.hpp"

namespace waybill::cloud {

/// `waybill geofence add|list|remove`.
void define_geofence(Command program);

}  // namespace waybill::cloud
