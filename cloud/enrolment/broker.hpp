#pragma once

#include <filesystem>
#include <string>

#include "cloud/settings/settings.hpp"

// What Mosquitto needs from us: certificates, a configuration and an access list.
namespace waybill::cloud {

/// In the folder of `mqtt.acl_file`, as are the broker's key and certificates.
inline constexpr const char* broker_config_name = "waybill.conf";

/// The keys of `[mqtt]` that only enrolment reads.
struct BrokerSettings {
  int bridges = 1;
  std::filesystem::path pid_file;  ///< Mosquitto's, to have it read its files again.
  std::string mounted_at;          ///< The folder of `acl_file` as Mosquitto sees it.
};

BrokerSettings read_broker_settings(const Config& file);

/// Makes the authority, the bridges' certificates and the broker's files, keeping every key that
/// exists. Does nothing unless `mqtt.ca_key` is set. The database must be set up.
void prepare_broker(const Settings& settings);

/// The configuration and the access list, for a Mosquitto that someone else manages. It changes
/// nothing, and reads the revoked gateways from the database.
std::string describe_broker(const Settings& settings);

/// Writes the access list from the database, and has a running broker read it. Returns whether
/// there was a broker to tell.
bool publish_access_list(const Settings& settings);

/// A DNS name or an IP address that another machine could connect to.
bool is_host(const std::string& text);

}  // namespace waybill::cloud
