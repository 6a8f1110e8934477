#include "sim/commands.hpp"

#include "sim/fleet/command.hpp"

namespace waybill::sim {

void define_commands(Command program) {
  define_fleet(program);
}

}  // namespace waybill::sim
