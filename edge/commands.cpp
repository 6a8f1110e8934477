#include "edge/commands.hpp"

#include "edge/normalize.hpp"

namespace waybill::edge {

void define_commands(Command program) {
  define_normalize(program);
}

}  // namespace waybill::edge
