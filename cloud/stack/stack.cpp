#include "cloud/stack/stack.hpp"

#include <fmt/core.h>

#include "cloud/stack/settings_file.hpp"
#include "cloud/stages/stages.hpp"
#include "shared/model/json_writer.hpp"
#include "shared/model/text.hpp"
#include "shared/net/address.hpp"
#include "shared/runtime/files.hpp"
#include "shared/runtime/system.hpp"

namespace waybill::cloud {

namespace fs = std::filesystem;

namespace {

constexpr const char* loopback = "127.0.0.1";

constexpr std::string_view new_config =
    R"(# Waybill's settings. Add yours, and restart `waybill up` to apply them.
# It keeps the marked lines current. To take one over, remove its mark.
)";

/// Made once, and kept.
std::string secret(const fs::path& file) {
  if (!fs::exists(file)) write_file(file, random_secret() + "\n", Access::owner_only);
  return std::string(trim(read_file(file)));
}

std::string address(const std::string& host, std::uint16_t port) {
  return net::Address{host, port}.text();
}

void update_config(const fs::path& file, const std::vector<ManagedSetting>& managed) {
  const bool exists = fs::exists(file);
  const std::string before = exists ? read_file(file) : std::string(new_config);
  const std::string after = with_settings(before, managed);
  // Through a link, if the user keeps the file elsewhere.
  if (after != before) write_file(fs::weakly_canonical(file), after, Access::owner_only);
}

/// In the form of Prometheus's `file_sd_configs`.
std::string scrape_targets(const std::map<std::string, std::uint16_t>& ports) {
  std::string text;
  JsonWriter json(text);
  json.begin_array();
  for (const auto& [stage, port] : ports) {
    json.begin_object().key("targets").begin_array().value(address(loopback, port)).end_array();
    json.key("labels").begin_object().field("instance", stage).end_object().end_object();
  }
  json.end_array();
  return text + "\n";
}

}  // namespace

Stack plan_stack(const fs::path& folder, Layout& layout, const std::string& public_host) {
  const fs::path secrets = folder / "secrets";
  make_private_folder(secrets);
  make_private_folder(folder / "archive");
  secret(secrets / "admin-token");
  secret(secrets / "read-token");
  const std::string password = secret(secrets / "postgres-password");

  Server postgres = postgres_server(folder, layout, password);
  std::vector<Server> kafka = kafka_servers(folder, layout);
  const std::uint16_t mosquitto_port = layout.port("mosquitto", 8883);
  const std::uint16_t api_port = layout.port("api", 8080);
  std::map<std::string, std::uint16_t> metrics_ports;
  for (const StageEntry& stage : stage_table()) {
    const std::string name(stage.name);
    metrics_ports[name] = layout.port(name + "-metrics", 9470);
  }
  layout.check_and_save();
  write_file(folder / "prometheus-targets.json", scrape_targets(metrics_ports));

  const std::string server_url = fmt::format("postgresql://{}:{}@{}/", database_user, password,
                                             address(loopback, postgres.port));
  write_file(secrets / "postgres-url", server_url + database_name + "\n", Access::owner_only);
  std::string brokers;
  for (const Server& broker : kafka) {
    brokers += (brokers.empty() ? "" : ",") + address(loopback, broker.port);
  }

  std::vector<ManagedSetting> managed{
      {"postgres", "url_file", toml_string("secrets/postgres-url")},
      {"kafka", "brokers", toml_string(brokers)},
      {"kafka", "replication", std::to_string(layout.brokers())},
      {"archive", "location", toml_string("archive")},
      {"mqtt", "url", toml_string("mqtts://" + address(loopback, mosquitto_port))},
      {"mqtt", "public_url", toml_string("mqtts://" + address(public_host, mosquitto_port))},
      {"mqtt", "ca", toml_string("secrets/ca.crt")},
      {"mqtt", "ca_key", toml_string("secrets/ca.key")},
      {"mqtt", "certificate", toml_string("secrets/bridge-1.crt")},
      {"mqtt", "key", toml_string("secrets/bridge-1.key")},
      {"mqtt", "acl_file", toml_string("mosquitto/waybill.acl")},
      {"mqtt", "mounted_at", toml_string(".")},
      {"mqtt", "pid_file", toml_string("run/mosquitto.pid")}};
  if (metrics_ports.contains("api")) {
    managed.insert(managed.end(), {{"api", "listen", toml_string(address(loopback, api_port))},
                                   {"api", "admin_token_file", toml_string("secrets/admin-token")},
                                   {"api", "read_token_file", toml_string("secrets/read-token")}});
  }
  const fs::path config_file = folder / "waybill.toml";
  update_config(config_file, managed);

  return {.folder = folder,
          .config_file = config_file,
          .settings = read_settings(Config::load(config_file)),
          .maintenance_url = server_url + "postgres",
          .postgres = std::move(postgres),
          .kafka = std::move(kafka),
          .mosquitto = mosquitto_launch(folder / "mosquitto"),
          .mosquitto_port = mosquitto_port,
          .metrics_ports = std::move(metrics_ports)};
}

std::string dashboard_url(const Stack& stack) {
  auto listen = net::parse_address(stack.settings.file["api"]["listen"].text_or("8080"));
  if (!listen) throw ConfigError(listen.error().message);
  if (listen->host == "0.0.0.0" || listen->host == "::") listen->host = loopback;
  return "http://" + listen->text();
}

std::string environment_text(const Stack& stack, const fs::path& config_file) {
  return fmt::format(
      "WAYBILL_CONFIG={}\nWAYBILL_DB={}\nWAYBILL_KAFKA={}\nWAYBILL_URL={}\nWAYBILL_TOKEN={}\n",
      config_file.string(), stack.settings.postgres_url, stack.settings.kafka.brokers,
      dashboard_url(stack), stack.settings.file["api"].secret("admin_token").value_or(""));
}

}  // namespace waybill::cloud
