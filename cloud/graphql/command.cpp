#include "cloud/graphql/command.hpp"

#include <unistd.h>

#include <cstdlib>
#include <system_error>

#include "cloud/api/api_settings.hpp"
#include "cloud/api/resources.hpp"
#include "cloud/graphql/reader_role.hpp"
#include "cloud/settings/settings.hpp"
#include "cloud/stack/process.hpp"
#include "cloud/storage/migrations.hpp"
#include "cloud/storage/postgres_environment.hpp"
#include "shared/model/json_writer.hpp"
#include "shared/runtime/files.hpp"
#include "shared/runtime/log.hpp"

namespace waybill::cloud {
namespace {

/// `Settings` of src/settings.ts.
std::string service_settings(const api::ApiSettings& api, const net::Address& listen,
                             const std::optional<std::string>& role) {
  std::string text;
  JsonWriter json(text);
  json.begin_object().field("host", listen.host).field("port", listen.port).field("role", role);
  json.field("certificate", api.certificate.string()).field("key", api.key.string());
  json.key("tokens").begin_array();
  for (const std::string& token : {api.tokens.admin, api.tokens.reader}) {
    if (!token.empty()) json.value(token);
  }
  json.end_array().key("views").begin_array();
  for (const api::Resource& view : api::resources()) {
    json.begin_object().field("name", view.name).field("description", view.summary);
    json.key("key").begin_array();
    for (const std::string& column : view.key) json.value(column);
    json.end_array().end_object();
  }
  json.end_array().end_object();
  return text;
}

int run_graphql(const Settings& settings, const std::string& where) {
  const auto listen = net::parse_address(where.empty() ? "8081" : where);
  if (!listen) throw ConfigError("--listen: " + listen.error().message);
  const api::ApiSettings api = api::read_api_settings(settings.file);
  if (api.tokens.admin.empty() && api.tokens.reader.empty()) {
    settings.file["api"].fail("GraphQL needs a token: set admin_token_file or read_token_file");
  }
  const std::filesystem::path script = share_folder() / "graphql" / "server.cjs";
  if (!std::filesystem::exists(script)) {
    throw std::runtime_error(script.string() + " is missing: `make build` puts it there");
  }
  const std::filesystem::path node = find_program("node", {}, "nodejs");
  if (api.certificate.empty() && !listen->is_loopback()) {
    log::warn(
        "graphql: tokens cross the network in the clear: set [api] certificate and key, or "
        "put a TLS proxy in front");
  }

  // Secrets go by the environment, which other users cannot read as they can a command line.
  {
    pg::Connection db = open_database(settings.postgres_url);
    auto variables = pg::environment_for(settings.postgres_url);
    variables["WAYBILL_GRAPHQL"] = service_settings(api, *listen, usable_reader_role(db));
    for (const auto& [name, value] : variables) setenv(name.c_str(), value.c_str(), 1);
  }
  execl(node.c_str(), node.c_str(), script.c_str(), nullptr);
  throw std::system_error(errno, std::generic_category(), "cannot run " + node.string());
}

}  // namespace

void define_graphql(Command program) {
  const Command command =
      program.subcommand("graphql", "Serve GraphQL over the api views (needs Node 18 or later)");
  auto& listen = command.arguments<std::string>();
  command.option("--listen", listen, "host:port; 127.0.0.1:8081 by default");
  action_with_settings(
      command, [&listen](const Settings& settings) { return run_graphql(settings, listen); });
}

}  // namespace waybill::cloud
