#include "cloud/enrolment/gateway.hpp"

#include "cloud/enrolment/broker.hpp"
#include "cloud/enrolment/enrol.hpp"
#include "cloud/storage/migrations.hpp"
#include "shared/model/text.hpp"
#include "shared/runtime/files.hpp"
#include "shared/runtime/log.hpp"

namespace waybill::cloud {
namespace {

struct GatewayArguments {
  std::string name;
  std::vector<std::string> vehicles;
  std::vector<std::string> feeds;
  std::filesystem::path roster;
  std::filesystem::path out;
  bool json = false;
};

Permit permit_in(const GatewayArguments& arguments) {
  const auto permit = make_permit(arguments.name, arguments.vehicles, arguments.feeds);
  if (!permit) throw ConfigError(permit.error().message);
  return *permit;
}

std::string spell(const std::vector<std::string>& globs) {
  std::string text;
  for (const std::string& glob : globs) text += (text.empty() ? "" : ",") + glob;
  return text.empty() ? "none" : text;
}

void log_scope(const Permit& permit) {
  log::info("{} may report vehicles: {}; feeds: {}", permit.name, spell(permit.vehicles),
            spell(permit.feeds));
}

int add_one(const Settings& settings, const GatewayArguments& arguments) {
  const Applicant applicant{permit_in(arguments), arguments.out};
  enrol(settings, {&applicant, 1});
  log_scope(applicant.permit);
  log::info("add its sources to {}", (arguments.out / "edge.toml").string());
  return 0;
}

int add_roster(const Settings& settings, const GatewayArguments& arguments) {
  if (!arguments.name.empty() || !arguments.vehicles.empty() || !arguments.feeds.empty()) {
    throw ConfigError("with --csv, the names, vehicles and feeds come from the file");
  }
  const auto roster = read_roster(read_file(arguments.roster));
  if (!roster) {
    throw ConfigError(fmt::format("{}: {}", arguments.roster.string(), roster.error().message));
  }
  std::vector<Applicant> applicants;
  for (const Permit& each : *roster) applicants.push_back({each, arguments.out / each.name});
  enrol(settings, applicants);
  log::info("enrolled {} gateways, each with a folder in {}", applicants.size(),
            arguments.out.string());
  return 0;
}

int add(const Settings& settings, const GatewayArguments& arguments) {
  if (arguments.out.empty()) throw ConfigError("--out is empty");
  if (!arguments.roster.empty()) return add_roster(settings, arguments);
  if (arguments.name.empty()) throw ConfigError("give the gateway's name, or --csv FILE");
  return add_one(settings, arguments);
}

void require_one(const pg::Rows& changed, const std::string& name) {
  if (changed.affected() == 1) return;
  throw std::runtime_error(
      fmt::format("no gateway is named {}: see `waybill gateway list`", waybill::quoted(name)));
}

int set(const Settings& settings, const GatewayArguments& arguments) {
  if (arguments.vehicles.empty() && arguments.feeds.empty()) {
    throw ConfigError("give --vehicles, --feeds or both");
  }
  const Permit permit = permit_in(arguments);
  require_one(
      open_database(settings.postgres_url)
          .execute("UPDATE gateways SET vehicles = $2::text[], feeds = $3::text[] WHERE name = $1",
                   {permit.name, permit.vehicles, permit.feeds}),
      permit.name);
  log_scope(permit);
  return 0;
}

int revoke(const Settings& settings, const GatewayArguments& arguments) {
  require_one(
      open_database(settings.postgres_url)
          .execute("UPDATE gateways SET revoked_at = coalesce(revoked_at, now()) WHERE name = $1",
                   {arguments.name}),
      arguments.name);
  log::info("revoked {}", arguments.name);
  if (!publish_access_list(settings)) {
    log::warn(
        "no Mosquitto could be told through mqtt.pid_file: have it read its access list again, "
        "with SIGHUP. Until then the gateway can publish, but its data is refused");
  }
  return 0;
}

int list(const Settings& settings, const GatewayArguments& arguments) {
  pg::Connection db = open_database(settings.postgres_url);
  const std::string gateways =
      "SELECT gateway_id, vehicles, feeds, enrolled_at, revoked_at, last_contact_at "
      "FROM api.gateways ORDER BY gateway_id";
  if (arguments.json) {
    fmt::print(
        "{}\n",
        db.execute("SELECT coalesce(json_agg(g), '[]') FROM (" + gateways + ") g")[0][0].text());
    return 0;
  }
  const pg::Rows rows = db.execute(gateways);
  std::size_t name_width = 4;
  std::size_t vehicles_width = 8;
  for (const pg::Row row : rows) {
    name_width = std::max(name_width, row[0].text().size());
    vehicles_width = std::max(vehicles_width, spell(row[1].texts()).size());
  }
  const auto print = [&](std::string_view name, std::string_view state, std::string_view contact,
                         std::string_view vehicles, std::string_view feeds) {
    fmt::print("{:{}}  {:7}  {:24}  {:{}}  {}\n", name, name_width, state, contact, vehicles,
               std::min<std::size_t>(vehicles_width, 40), feeds);
  };
  print("NAME", "STATE", "LAST CONTACT", "VEHICLES", "FEEDS");
  for (const pg::Row row : rows) {
    print(row[0].text(), row[4] ? "revoked" : "active",
          row[5] ? format_time(row[5].time()) : "never", spell(row[1].texts()),
          spell(row[2].texts()));
  }
  return 0;
}

void add_scope_options(Command command, GatewayArguments& arguments) {
  command.option("--vehicles", arguments.vehicles,
                 "Globs of the vehicle ids that it may report, such as 'FORD-*,BUS-7'");
  command.option("--feeds", arguments.feeds, "Globs of the transit sources that it may report");
}

}  // namespace

void define_gateway(Command program) {
  const Command gateway = program.subcommand("gateway", "Enrol, list and revoke gateways");
  auto& arguments = gateway.arguments<GatewayArguments>();
  const auto verb = [&](const char* name, const char* help, decltype(&add) run) {
    const Command command = gateway.subcommand(name, help);
    action_with_settings(
        command, [&arguments, run](const Settings& settings) { return run(settings, arguments); });
    return command;
  };

  const Command adding = verb(
      "add", "Enrol a gateway. With neither --vehicles nor --feeds it may report any of both", add);
  adding.option("name", arguments.name, "The gateway's name");
  add_scope_options(adding, arguments);
  adding.option("--csv", arguments.roster, "Enrol many, from the columns name, vehicles and feeds");
  adding.option("--out", arguments.out, "The folder for its key, certificate and edge.toml")
      .required();

  const Command setting = verb("set", "Replace all that a gateway may report", set);
  setting.option("name", arguments.name, "The gateway's name").required();
  add_scope_options(setting, arguments);

  verb("list", "List the gateways", list).flag("--json", arguments.json, "Print JSON");
  verb("revoke", "Refuse a gateway from now on", revoke)
      .option("name", arguments.name, "The gateway's name")
      .required();
}

}  // namespace waybill::cloud
