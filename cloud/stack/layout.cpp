#include "cloud/stack/layout.hpp"

#include <fmt/core.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include <algorithm>
#include <thread>

#include "shared/runtime/config.hpp"
#include "shared/runtime/files.hpp"
#include "shared/runtime/system.hpp"

namespace waybill::cloud {

using namespace std::chrono_literals;

namespace {

constexpr int layout_version = 1;

// Below the ports that Linux gives to outgoing connections, so that a kept port stays free.
constexpr unsigned first_automatic_port = 12000;
constexpr unsigned automatic_port_count = 20000;

bool try_port(int (*call)(int, const sockaddr*, socklen_t), std::uint16_t port) {
  const Descriptor probe(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  const int yes = 1;
  setsockopt(probe.get(), SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
  const sockaddr_in address{
      .sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
  return call(probe.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0;
}

bool is_free(std::uint16_t port) {
  return try_port(bind, port);
}

}  // namespace

bool is_listening(std::uint16_t port) {
  return try_port(connect, port);
}

Layout::Layout(const std::filesystem::path& folder, bool automatic_ports,
               std::optional<int> brokers)
    : file_(folder / "layout.toml"),
      automatic_ports_(automatic_ports),
      brokers_(brokers.value_or(1)),
      // 128 bits in base64, as Kafka wants.
      cluster_id_(random_secret().substr(0, 21) + "A") {
  if (!std::filesystem::exists(file_)) {
    for (const char* name :
         {"env", "run", "postgres", "postgres.new", "kafka", "kafka.new", "mosquitto", "secrets"}) {
      if (std::filesystem::exists(folder / name)) {
        throw ConfigError(
            fmt::format("{} was not made by `waybill up`: give --dir a folder of its own",
                        (folder / name).string()));
      }
    }
    save();
    return;
  }

  const Config kept = Config::load(file_);
  kept["version"].integer(layout_version, layout_version);
  brokers_ = static_cast<int>(kept["brokers"].integer(1, 3));
  cluster_id_ = kept["cluster_id"].text();
  automatic_ports_ = kept["automatic_ports"].flag() || automatic_ports;
  for (const Config& entry : kept["ports"].members()) {
    ports_[entry.key()] = static_cast<std::uint16_t>(entry.integer(1, 65535));
  }
  kept.reject_unknown_keys();
  used_before_ = !ports_.empty();
  if (brokers && *brokers != brokers_) {
    throw ConfigError(
        fmt::format("{} was made with --brokers {}, which cannot change: use a new --dir",
                    folder.string(), brokers_));
  }
}

bool Layout::is_given_out(std::uint16_t port) const {
  return std::ranges::any_of(ports_, [port](const auto& entry) { return entry.second == port; });
}

std::uint16_t Layout::port(const std::string& name, std::uint16_t usual) {
  if (const auto kept = ports_.find(name); kept != ports_.end()) return kept->second;
  std::uint16_t port = usual;
  if (automatic_ports_) {
    for (int tries = 0; tries < 1000; ++tries) {
      port = static_cast<std::uint16_t>(first_automatic_port + random_id() % automatic_port_count);
      if (is_free(port)) break;
    }
  }
  while (is_given_out(port)) ++port;
  return ports_[name] = port;
}

void Layout::check_and_save() const {
  // The children of a supervisor that was just killed may still be on their way out.
  const Duration deadline = boot_clock() + (used_before_ ? 5s : 0s);
  for (const auto& [name, port] : ports_) {
    while (!is_free(port)) {
      if (boot_clock() >= deadline) {
        throw std::runtime_error(fmt::format(
            "port {}, for {}, is in use: stop the program that has it, or {}", port, name,
            used_before_ ? "change the port in " + file_.string() : "pass --ports auto"));
      }
      std::this_thread::sleep_for(100ms);
    }
  }
  save();
}

void Layout::save() const {
  std::string text = fmt::format(
      "# What `waybill up` chose for this folder. Change a port only while it is stopped.\n"
      "version = {}\nbrokers = {}\ncluster_id = {}\nautomatic_ports = {}\n\n[ports]\n",
      layout_version, brokers_, toml_string(cluster_id_), automatic_ports_);
  for (const auto& [name, port] : ports_) text += fmt::format("{} = {}\n", name, port);
  write_file(file_, text);
}

}  // namespace waybill::cloud
