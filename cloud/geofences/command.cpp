#include "cloud/geofences/command.hpp"

#include <fmt/core.h>

#include <limits>

#include "cloud/geofences/store.hpp"
#include "cloud/settings/settings.hpp"
#include "cloud/storage/migrations.hpp"
#include "shared/runtime/files.hpp"

namespace waybill::cloud {
namespace {

constexpr double not_given = std::numeric_limits<double>::quiet_NaN();

struct AddArguments {
  std::filesystem::path file;
  std::string name;
  std::string vehicles;
  double radius_m = not_given;
  double speed_limit_kph = not_given;
  bool replace = false;
};

std::optional<double> given(double value) {
  return std::isnan(value) ? std::nullopt : std::optional(value);
}

int add(const Settings& settings, const AddArguments& arguments) {
  const bool is_piped = arguments.file == "-";
  const auto geofences =
      read_geojson(read_file(is_piped ? "/dev/stdin" : arguments.file),
                   {.name = arguments.name,
                    .radius_m = given(arguments.radius_m),
                    .speed_limit_kph = given(arguments.speed_limit_kph),
                    .vehicles = arguments.vehicles,
                    .fallback_name = is_piped ? "" : arguments.file.stem().string()});
  if (!geofences) throw ConfigError(arguments.file.string() + ": " + geofences.error().message);

  pg::Connection db = open_database(settings.postgres_url);
  const auto changed =
      add_geofences(db, *geofences, arguments.replace ? IfTaken::replace : IfTaken::refuse);
  if (!changed) throw std::runtime_error(changed.error().message + "; --replace redraws it");
  fmt::print("{} set, {} unchanged\n", *changed, geofences->size() - *changed);
  if (*changed > 0)
    fmt::print("They apply from now on; `waybill rebuild` applies them to history.\n");
  return 0;
}

int print_table(pg::Connection db) {
  constexpr const char* line = "{:<30} {:<18} {:<10} {:<16} {}\n";
  fmt::print(line, "NAME", "SHAPE", "LIMIT", "VEHICLES", "SET");
  for (const pg::Row row : db.execute(
           R"(SELECT name, coalesce('Circle, ' || round(radius_m) || ' m', geometry ->> 'type'),
                     coalesce(speed_limit_kph || ' km/h', '-'), vehicles, set_at
              FROM api.geofences ORDER BY name)")) {
    fmt::print(line, row[0].text(), row[1].text(), row[2].text(), row[3].text(),
               format_time(row[4].time()));
  }
  return 0;
}

int print_geojson(pg::Connection db) {
  const pg::Rows rows = db.execute(
      R"(SELECT json_build_object('type', 'FeatureCollection',
                                  'features', coalesce(json_agg(feature ORDER BY name), '[]'))
         FROM geofence_shapes WHERE removed_at IS NULL)");
  fmt::print("{}\n", rows[0][0].text());
  return 0;
}

void define_add(Command command) {
  auto& arguments = command.arguments<AddArguments>();
  command.option("file", arguments.file, "A GeoJSON file, or - for standard input").required();
  command.option("--name", arguments.name, "The name, in place of the file's own");
  command.option("--radius", arguments.radius_m, "The radius of each Point, in metres");
  command.option("--speed-limit", arguments.speed_limit_kph, "The speed limit inside, in km/h");
  command.option("--vehicles", arguments.vehicles, "A glob of the vehicles that it applies to");
  command.flag("--replace", arguments.replace, "Redraw any geofence of the same name");
  action_with_settings(command, [&](const Settings& settings) { return add(settings, arguments); });
}

void define_list(Command command) {
  auto& as_json = command.arguments<bool>();
  command.flag("--json", as_json, "Print a FeatureCollection, which `add` can read");
  action_with_settings(command, [&](const Settings& settings) {
    return (as_json ? print_geojson : print_table)(open_database(settings.postgres_url));
  });
}

void define_remove(Command command) {
  auto& names = command.arguments<std::vector<std::string>>();
  command.option("name", names, "The geofences to remove").required();
  action_with_settings(command, [&](const Settings& settings) {
    pg::Connection db = open_database(settings.postgres_url);
    if (const auto error = remove_geofences(db, names)) throw std::runtime_error(error->message);
    return 0;
  });
}

}  // namespace

void define_geofence(Command program) {
  const Command geofence = program.subcommand("geofence", "Manage geofences");
  define_add(geofence.subcommand("add", "Add the geofences of a GeoJSON file"));
  define_list(geofence.subcommand("list", "List the geofences"));
  define_remove(geofence.subcommand("remove", "Remove geofences; their past events stay"));
}

}  // namespace waybill::cloud
