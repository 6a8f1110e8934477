#include "cloud/commands.hpp"

namespace waybill::cloud {

void define_commands([[maybe_unused]] Command program) {}

}  // namespace waybill::cloud
