#include "edge/sources/gpsd.hpp"

#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <cerrno>

#include "edge/sources/line_source.hpp"
#include "shared/model/text.hpp"
#include "shared/net/address.hpp"

namespace waybill::edge {
namespace {

/// Starts to connect. Of a name's addresses, each attempt takes the next.
Result<Descriptor> start_connecting(const net::Address& address, std::size_t attempt) {
  const auto addresses = net::look_up(address);
  if (!addresses) return addresses.error();
  std::vector<const addrinfo*> choices;
  for (const addrinfo* found = addresses->get(); found != nullptr; found = found->ai_next) {
    choices.push_back(found);
  }
  const addrinfo& chosen = *choices[attempt % choices.size()];

  Descriptor fd(::socket(chosen.ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  if (!fd ||
      (::connect(fd.get(), chosen.ai_addr, chosen.ai_addrlen) != 0 && errno != EINPROGRESS)) {
    return system_failure("cannot connect");
  }
  // We only listen, so nothing else would show that a daemon on another machine has gone.
  const int on = 1;
  const int seconds = 3;
  ::setsockopt(fd.get(), SOL_SOCKET, SO_KEEPALIVE, &on, sizeof on);
  ::setsockopt(fd.get(), IPPROTO_TCP, TCP_KEEPIDLE, &seconds, sizeof seconds);
  ::setsockopt(fd.get(), IPPROTO_TCP, TCP_KEEPINTVL, &seconds, sizeof seconds);
  return fd;
}

}  // namespace

SourceStarter configure_gpsd(const Config& table, const SourceSettings& source) {
  const Result<net::Address> address = net::parse_address(table["gpsd"].text());
  if (!address) table["gpsd"].fail(address.error().message + "; gpsd's usual is 127.0.0.1:2947");
  const bool sentences = equal_ignoring_case(source.format.format, "nmea");
  if (!sentences && !equal_ignoring_case(source.format.format, "gpsd")) {
    table["format"].fail(R"(must be "gpsd" or "nmea" for the transport gpsd)");
  }
  const LineSource::Options options{
      .source = source,
      .device = "gpsd at " + address->text(),
      .open = [address = *address,
               attempt = std::size_t{0}]() mutable { return start_connecting(address, attempt++); },
      .greeting = sentences ? "?WATCH={\"enable\":true,\"nmea\":true};\n"
                            : "?WATCH={\"enable\":true,\"json\":true};\n"};
  return [options](Host& host, Intake& intake) {
    return std::make_unique<LineSource>(host.loop, intake, options);
  };
}

}  // namespace waybill::edge
