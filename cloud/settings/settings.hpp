#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "shared/runtime/command_line.hpp"
#include "shared/runtime/config.hpp"

namespace waybill::cloud {

inline constexpr int max_partitions = 1'024;

struct KafkaSettings {
  std::string brokers;
  int partitions = 4;   ///< Of each topic.
  int replication = 0;  ///< Zero is three, or as many as there are brokers if that is fewer.
  Duration retention = std::chrono::days(7);
  /// `[kafka.client]`: librdkafka's own settings, for every client.
  std::map<std::string, std::string> client;
};

/// A member that is empty is not set.
struct MqttSettings {
  std::string url;         ///< Where bridges connect.
  std::string public_url;  ///< Where gateways connect; `url` by default.
  std::filesystem::path ca;
  std::filesystem::path certificate;  ///< The bridge's. No two bridges may share its name.
  std::filesystem::path key;
  std::filesystem::path ca_key;    ///< Signs gateways' certificates.
  std::filesystem::path acl_file;  ///< The broker's, which enrolment writes.
};

struct FreshnessSettings {
  Duration delayed_after = std::chrono::seconds(5);
  Duration stale_after = std::chrono::seconds(60);
};

/// `waybill.toml`. A part with a table of its own reads it from `file`, and lists its reader in
/// settings.cpp so that its keys are known and checked by every command.
struct Settings {
  Config file;
  std::string postgres_url;  ///< May hold a password: never log it.
  KafkaSettings kafka;
  MqttSettings mqtt;
  std::vector<unsigned> shards;  ///< This bridge's. Empty is all of them.
  FreshnessSettings freshness;
};

/// Throws ConfigError, for an unknown key too.
Settings read_settings(const Config& file);

/// Gives `command` the option `--config`, for which `WAYBILL_CONFIG` stands in, and an action that
/// gets the settings.
void action_with_settings(Command command, std::function<int(const Settings&)> run);

}  // namespace waybill::cloud
