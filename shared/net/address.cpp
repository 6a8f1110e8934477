#include "shared/net/address.hpp"

#include <arpa/inet.h>
#include <fmt/core.h>
#include <netdb.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include <charconv>
#include <memory>
#include <mutex>
#include <set>
#include <stdexcept>

#include "shared/model/text.hpp"
#include "shared/runtime/files.hpp"
#include "shared/runtime/system.hpp"

namespace waybill::net {

bool Address::is_loopback() const {
  in_addr v4{};
  in6_addr v6{};
  if (::inet_pton(AF_INET, host.c_str(), &v4) == 1) return ntohl(v4.s_addr) >> 24 == 127;
  if (::inet_pton(AF_INET6, host.c_str(), &v6) == 1) return IN6_IS_ADDR_LOOPBACK(&v6);
  return equal_ignoring_case(host, "localhost");
}

std::string Address::text() const {
  return host.find(':') == std::string::npos ? fmt::format("{}:{}", host, port)
                                             : fmt::format("[{}]:{}", host, port);
}

Result<Address> parse_address(std::string_view text) {
  text = trim(text);
  const std::size_t colon = text.rfind(':');
  std::string_view host = colon == std::string_view::npos ? "127.0.0.1" : text.substr(0, colon);
  const std::string_view digits = text.substr(colon + 1);
  const bool bracketed = host.starts_with('[') && host.ends_with(']');
  if (bracketed) host = host.substr(1, host.size() - 2);

  std::uint16_t port = 0;
  const auto [stop, error] = std::from_chars(digits.begin(), digits.end(), port);
  if (error != std::errc() || stop != digits.end() || host.empty() ||
      host.find_first_of(bracketed ? "/ []" : "/ []:") != std::string_view::npos) {
    return Error{quoted(text) + R"( is not an address such as "127.0.0.1:8081")"};
  }
  return Address{std::string(host), port};
}

Result<Addresses> look_up(const Address& address) {
  const addrinfo hints{.ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  const std::string port = std::to_string(address.port);
  const int error = ::getaddrinfo(address.host.c_str(), port.c_str(), &hints, &found);
  if (error != 0) return Error{::gai_strerror(error)};
  return Addresses(found, ::freeaddrinfo);
}

bool is_reachable(const Address& address, Duration limit) {
  const auto addresses = look_up(address);
  if (!addresses) return false;
  const timeval wait{static_cast<time_t>(limit.count() / 1'000),
                     static_cast<suseconds_t>(limit.count() % 1'000 * 1'000)};
  for (const addrinfo* found = addresses->get(); found != nullptr; found = found->ai_next) {
    const Descriptor probe(::socket(found->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0));
    ::setsockopt(probe.get(), SOL_SOCKET, SO_SNDTIMEO, &wait, sizeof wait);
    if (::connect(probe.get(), found->ai_addr, found->ai_addrlen) == 0) return true;
  }
  return false;
}

std::uint16_t free_port() {
  static std::mutex mutex;
  static std::set<std::uint16_t> given;
  const std::lock_guard lock(mutex);
  for (int attempt = 0; attempt < 1'000; ++attempt) {
    // Below the range from which the kernel numbers outgoing connections, or one could take it.
    const auto port = static_cast<std::uint16_t>(12'000 + random_id() % 20'000);
    const sockaddr_in address{AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}};
    const Descriptor probe(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
    if (::bind(probe.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0 &&
        given.insert(port).second) {
      return port;
    }
  }
  throw std::runtime_error("cannot find a free port on 127.0.0.1");
}

}  // namespace waybill::net
