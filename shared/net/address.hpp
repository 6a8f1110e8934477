#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "shared/model/result.hpp"
#include "shared/model/time.hpp"

struct addrinfo;

namespace waybill::net {

struct Address {
  std::string host;
  std::uint16_t port = 0;

  /// Whether only this machine can reach it.
  bool is_loopback() const;
  /// `host:port`, with an IPv6 host in brackets.
  std::string text() const;

  bool operator==(const Address&) const = default;
};

/// Reads `host:port` or `[v6]:port`. A port alone is on 127.0.0.1.
Result<Address> parse_address(std::string_view text);

using Addresses = std::unique_ptr<addrinfo, void (*)(addrinfo*)>;

/// The host's addresses for TCP, as a linked list. This can take as long as the resolver.
Result<Addresses> look_up(const Address& address);

/// Whether a TCP connection can be made, waiting up to `limit` for each of the host's addresses.
bool is_reachable(const Address& address, Duration limit);

/// A loopback port that nothing was listening on a moment ago, and not one given before.
std::uint16_t free_port();

}  // namespace waybill::net
