#pragma once

#include "shared/net/address.hpp"
#include "shared/net/mqtt_client.hpp"
#include "shared/runtime/config.hpp"

// Kinds of value that several tables of `edge.toml` have. All throw ConfigError.
namespace waybill::edge {

net::Address read_address(const Config& value);

/// The path of a file that can be read now, or an empty one if the value is absent.
std::filesystem::path read_file_path(const Config& value);

/// A broker's URL, with the `ca`, `certificate` and `key` of the table that it stands in.
net::MqttOptions read_broker(const Config& table, const Config& url);

}  // namespace waybill::edge
