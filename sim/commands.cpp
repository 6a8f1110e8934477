#include "sim/commands.hpp"

namespace waybill::sim {

void define_commands([[maybe_unused]] Command program) {}

}  // namespace waybill::sim
