#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "cloud/settings/settings.hpp"
#include "cloud/stack/servers.hpp"

namespace waybill::cloud {

/// Everything that `waybill up` will run in a folder.
struct Stack {
  std::filesystem::path folder;
  std::filesystem::path config_file;
  Settings settings;
  /// Postgres's own database, from which ours is created.
  std::string maintenance_url;

  Server postgres;
  std::vector<Server> kafka;
  Launch mosquitto;
  std::uint16_t mosquitto_port;
  std::map<std::string, std::uint16_t> metrics_ports;  ///< By stage.
};

/// Chooses ports, makes the secrets and brings `waybill.toml` up to date, but starts nothing.
/// `public_host` is how gateways reach the broker.
Stack plan_stack(const std::filesystem::path& folder, Layout& layout,
                 const std::string& public_host);

/// Where this machine reaches the dashboard and the API.
std::string dashboard_url(const Stack& stack);

/// The lines of the file `env`.
std::string environment_text(const Stack& stack, const std::filesystem::path& config_file);

}  // namespace waybill::cloud
