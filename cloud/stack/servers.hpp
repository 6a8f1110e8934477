#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "cloud/stack/layout.hpp"
#include "cloud/stack/process.hpp"

// The private servers: where their programs are, and how each is configured.
namespace waybill::cloud {

/// A server whose folder must be formatted before its first start. That happens in a folder beside
/// it, which then takes its name, so that an interrupted first start leaves nothing half made.
struct Server {
  std::string name;
  std::uint16_t port;
  Launch format;
  Launch run;
  std::function<void()> after_format = [] {};
};

inline constexpr const char* database_name = "waybill";
inline constexpr const char* database_user = "waybill";

/// Each of these makes the formatting folder afresh, if the server's own is not there yet.
Server postgres_server(const std::filesystem::path& folder, Layout& layout,
                       const std::string& password);
/// `kafka`, or `kafka-1` to `kafka-3`.
std::vector<Server> kafka_servers(const std::filesystem::path& folder, Layout& layout);

/// Mosquitto, on the files that `waybill setup` wrote in `broker_folder`.
Launch mosquitto_launch(const std::filesystem::path& broker_folder);

}  // namespace waybill::cloud
