#include "edge/commands.hpp"

namespace waybill::edge {

void define_commands([[maybe_unused]] Command program) {}

}  // namespace waybill::edge
