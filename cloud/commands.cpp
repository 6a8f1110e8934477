#include "cloud/commands.hpp"

#include "cloud/admin/audit.hpp"
#include "cloud/admin/rebuild.hpp"
#include "cloud/admin/run.hpp"
#include "cloud/admin/setup.hpp"
#include "cloud/admin/status.hpp"
#include "cloud/archive/command.hpp"
#include "cloud/enrolment/gateway.hpp"
#include "cloud/geofences/command.hpp"
#include "cloud/graphql/command.hpp"
#include "cloud/lake/command.hpp"
#include "cloud/replay/commands.hpp"
#include "cloud/stack/up.hpp"

namespace waybill::cloud {

void define_commands(Command program) {
  define_up(program);
  define_run(program);
  define_setup(program);
  define_graphql(program);
  define_gateway(program);
  define_status(program);
  define_audit(program);
  define_geofence(program);
  define_rebuild(program);
  define_lake(program);
  define_archive(program);
  define_replay(program);
  define_dlq(program);
  define_tail(program);
}

}  // namespace waybill::cloud
