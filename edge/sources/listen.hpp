#pragma once

#include <map>

#include "edge/sources/signature.hpp"

namespace waybill::edge {

/// The transport `listen`: HTTP POST to `/sources/NAME` or `/sources/NAME/VEHICLE`.
SourceStarter configure_listen(const Config& table, const SourceSettings& source);

/// The agent's HTTP servers. Sources on one address share a server, and a server outlasts a reload,
/// so that senders keep their connections.
class Listeners {
 public:
  struct Door {
    net::Address address;
    std::filesystem::path certificate;
    std::filesystem::path key;
  };
  struct Route {
    Intake* intake = nullptr;
    std::optional<std::string> token;
    SignatureCheck signature;
    bool takes_vehicle = true;  ///< In the path.
  };

  explicit Listeners(EventLoop& loop) : loop_(loop) {}

  /// Throws if it cannot listen.
  void add(const Door& door, const std::string& source, Route route);
  void remove(const Door& door, const std::string& source);
  /// Closes the servers that no source uses.
  void prune();

 private:
  struct Server {
    Door door;
    std::map<std::string, Route> routes;
    std::unique_ptr<net::HttpServer> http;
  };

  EventLoop& loop_;
  std::map<std::string, Server> servers_;
};

}  // namespace waybill::edge
