#include "cloud/admin/rebuild.hpp"

#include <fmt/core.h>

#include "cloud/detect/detection.hpp"
#include "cloud/detect/rebuild.hpp"
#include "cloud/settings/settings.hpp"
#include "cloud/storage/migrations.hpp"
#include "cloud/windows/window_stage.hpp"
#include "shared/model/text.hpp"

namespace waybill::cloud {
namespace {

struct RebuildArguments {
  std::optional<Time> from;
  std::optional<Time> to;
  std::string vehicles;
  std::string source;
  std::string what;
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
  if (!arguments.what.empty() && arguments.what != "events" && arguments.what != "windows") {
    throw ConfigError("rebuild takes \"events\" or \"windows\", not " + quoted(arguments.what));
  }
  const bool only_events = arguments.what == "events" || !arguments.vehicles.empty();
  const bool only_windows = arguments.what == "windows" || !arguments.source.empty();
  if (only_events && only_windows)
    throw ConfigError("--vehicles is for events, and --source for windows");

  if (!only_windows) rebuild_vehicles(settings, arguments);
  if (!only_events) {
    fmt::print("windows rebuilt: {}\n",
               rebuild_windows(settings, {arguments.source, arguments.from, arguments.to}));
  }
  return 0;
}

}  // namespace

void define_rebuild(Command program) {
  const Command command = program.subcommand(
      "rebuild", "Apply the present rules, geofences and window settings to history");
  auto& arguments = command.arguments<RebuildArguments>();
  command.option("what", arguments.what, "events (with trips) or windows; by default, both");
  command.option("--from", arguments.from, "The start of the range; by default, all of history");
  command.option("--to", arguments.to, "The end of the range, which is not included");
  command.option("--vehicles,--vehicle", arguments.vehicles,
                 "Only this vehicle, or a glob of them");
  command.option("--source", arguments.source, "Only the windows of this transit source");
  action_with_settings(command,
                       [&](const Settings& settings) { return rebuild(settings, arguments); });
}

}  // namespace waybill::cloud
