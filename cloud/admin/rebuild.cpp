#include "cloud/admin/rebuild.hpp"

#include <fmt/core.h>

#include "cloud/detect/detection.hpp"
#include "cloud/detect/rebuild.hpp"
#include "cloud/settings/settings.hpp"
#include "cloud/storage/migrations.hpp"
#include "shared/model/text.hpp"

namespace waybill::cloud {
namespace {

struct RebuildArguments {
  std::optional<Time> from;
  std::optional<Time> to;
  std::string vehicles;
};

void rebuild_vehicles(const Settings& settings, const RebuildArguments& arguments) {
  const std::string vehicles = arguments.vehicles.empty() ? "*" : arguments.vehicles;
  if (!is_name(vehicles))
    throw ConfigError("--vehicles must be an id or a glob, such as \"VAN-*\"");
  pg::Connection db = open_database(settings.postgres_url);
  publish_rules(db, settings.file);
  const std::size_t tracks = rebuild_events(db, {arguments.from, arguments.to, vehicles});
  fmt::print("events and trips rebuilt: {} tracks\n", tracks);
}

int rebuild(const Settings& settings, const RebuildArguments& arguments) {
  if (arguments.from && arguments.to && *arguments.from >= *arguments.to) {
    throw ConfigError("--from must be before --to");
  }
  rebuild_vehicles(settings, arguments);
  return 0;
}

}  // namespace

void define_rebuild(Command program) {
  const Command command =
      program.subcommand("rebuild", "Apply the present rules and geofences to history");
  auto& arguments = command.arguments<RebuildArguments>();
  command.option("--from", arguments.from, "The start of the range; by default, all of history");
  command.option("--to", arguments.to, "The end of the range, which is not included");
  command.option("--vehicles,--vehicle", arguments.vehicles,
                 "Only this vehicle, or a glob of them");
  action_with_settings(command,
                       [&](const Settings& settings) { return rebuild(settings, arguments); });
}

}  // namespace waybill::cloud
