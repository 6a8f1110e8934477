#include "sim/commands.hpp"

#include "sim/fleet/command.hpp"
#include "sim/link/link_command.hpp"
#include "sim/transit/transit_command.hpp"

namespace waybill::sim {

void define_commands(Command program) {
  define_fleet(program);
  define_transit(program);
  define_link(program);
}

}  // namespace waybill::sim
