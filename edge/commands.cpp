#include "edge/commands.hpp"

#include "edge/agent/commands.hpp"
#include "edge/normalize.hpp"

namespace waybill::edge {

void define_commands(Command program) {
  define_agent_commands(program);
  define_normalize(program);
}

}  // namespace waybill::edge
