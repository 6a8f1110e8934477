#pragma once

#include "shared/runtime/command_line.hpp"

namespace waybill::cloud {

/// `waybill graphql`: reads the settings, and becomes the Node service in `src/`.
void define_graphql(Command program);

}  // namespace waybill::cloud
