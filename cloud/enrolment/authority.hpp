#pragma once

#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <string_view>

namespace waybill::cloud {

/// A new private key on the curve P-256, as PEM.
std::string make_private_key();

/// The fleet's certificate authority. Its certificates are
/// valid from 1970, where a gateway's clock starts, and never expire. Everything is PEM.
class Authority {
 public:
  /// Throws ConfigError if it has not been made.
  Authority(const std::filesystem::path& certificate_file, const std::filesystem::path& key_file);
  ~Authority();

  /// Makes one, unless its certificate exists.
  static void establish(const std::filesystem::path& certificate_file,
                        const std::filesystem::path& key_file);

  const std::string& certificate() const;

  /// For a gateway or a bridge. It cannot serve as a broker's.
  std::string certify_client(std::string_view name, std::string_view private_key) const;
  /// For a broker that is reached by any of these host names and IP addresses.
  std::string certify_broker(std::span<const std::string> hosts,
                             std::string_view private_key) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

bool is_ip_address(const std::string& host);

}  // namespace waybill::cloud
