#pragma once

#include "shared/runtime/command_line.hpp"

namespace waybill::cloud {

void define_replay(Command program);  ///< In replay_command.cpp.
void define_dlq(Command program);     ///< In dlq.cpp.
void define_tail(Command program);    ///< In tail.cpp.

}  // namespace waybill::cloud
