#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "shared/net/address.hpp"
#include "shared/runtime/config.hpp"

namespace waybill::cloud::api {

enum class Role { nobody, reader, admin };

/// A token that is empty is not set, and matches nothing.
struct Tokens {
  std::string admin;
  std::string reader;

  Role role_of(std::string_view presented) const;
};

/// `[api]`.
struct ApiSettings {
  net::Address listen{"127.0.0.1", 8080};
  std::filesystem::path certificate;
  std::filesystem::path key;
  std::string map_style;  ///< An `http` or `https` URL, or empty for the bundled map.
  Tokens tokens;
};

/// Throws ConfigError.
ApiSettings read_api_settings(const Config& file);

}  // namespace waybill::cloud::api
