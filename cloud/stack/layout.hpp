#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>

namespace waybill::cloud {

/// What is chosen once for a folder, and kept in its `layout.toml`.
class Layout {
 public:
  /// `brokers` is what the user asked for, if anything. It cannot change once chosen.
  /// Throws ConfigError for a folder with another program's files where ours would go.
  Layout(const std::filesystem::path& folder, bool automatic_ports, std::optional<int> brokers);

  int brokers() const { return brokers_; }
  const std::string& cluster_id() const { return cluster_id_; }

  /// The port kept under `name`. A new name gets a free port if ports are automatic, and otherwise
  /// the first from `usual` on that no other name has.
  std::uint16_t port(const std::string& name, std::uint16_t usual);

  /// Throws if another program holds one of the ports that were asked for. Otherwise keeps them.
  void check_and_save() const;

 private:
  bool is_given_out(std::uint16_t port) const;
  void save() const;

  std::filesystem::path file_;
  bool used_before_ = false;
  bool automatic_ports_;
  int brokers_;
  std::string cluster_id_;
  std::map<std::string, std::uint16_t> ports_;
};

/// Whether something on this machine accepts connections at a port of 127.0.0.1.
bool is_listening(std::uint16_t port);

}  // namespace waybill::cloud
