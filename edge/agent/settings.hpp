#pragma once

#include <optional>
#include <vector>

#include "edge/sampling/fusion.hpp"
#include "edge/uplink/uplink.hpp"
#include "shared/net/address.hpp"
#include "shared/net/mqtt_client.hpp"

namespace waybill::edge {

/// A `[[source]]` table, checked and ready to start.
struct SourcePlan {
  SourceSettings settings;
  std::string_view transport;
  std::shared_ptr<formats::Parser> parser;
  SourceStarter start;
};

/// All of `edge.toml`.
struct Settings {
  std::string gateway;
  net::MqttOptions broker;
  BufferOptions buffer;
  UplinkSettings uplink;
  bool trust_system_clock = false;
  std::optional<net::Address> metrics;
  FusionMaker make_fusion;
  std::vector<SourcePlan> sources;
};

/// Reads the file and every file that it names, and starts nothing. Throws ConfigError.
Settings load_settings(const std::filesystem::path& file);

/// The one setting that `status` needs, which it can read without the agent's secrets.
std::filesystem::path buffer_path(const Config& file, const std::filesystem::path& file_path);

}  // namespace waybill::edge
