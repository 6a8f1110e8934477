#include "cloud/commands.hpp"

#include "cloud/enrolment/gateway.hpp"
#include "cloud/stack/up.hpp"

namespace waybill::cloud {

void define_commands(Command program) {
  define_up(program);
  define_gateway(program);
}

}  // namespace waybill::cloud
