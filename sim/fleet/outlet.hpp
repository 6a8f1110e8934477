#pragma once

#include <filesystem>
#include <functional>
#include <list>
#include <map>
#include <string>
#include <vector>

#include "shared/net/http_client.hpp"
#include "sim/fleet/agent_process.hpp"
#include "sim/fleet/fleet.hpp"

namespace waybill::sim {

/// Posts payloads to agents, each vehicle's always to the same one, or with no agent prints them.
class Outlet {
 public:
  /// Starts an agent for each of `gateways`; `urls` are agents that run already. `pause` is called
  /// between attempts: it waits a moment, and returns false to give up.
  Outlet(const std::vector<std::filesystem::path>& gateways, std::vector<std::string> urls,
         std::function<bool()> pause);

  void add(const std::vector<Payload>& payloads);
  /// Returns when each payload so far was answered with 202. Throws if one is refused for good.
  void flush();
  /// Returns when the agents that we started have a receipt for everything.
  void drain();

 private:
  using Destination = std::pair<std::size_t, std::string_view>;  ///< The agent and the source.
  void send(Destination destination, std::string& lines);

  std::list<AgentProcess> agents_;
  std::vector<std::string> urls_;
  std::function<bool()> pause_;
  std::map<Destination, std::string> waiting_;
  net::HttpClient http_;
};

}  // namespace waybill::sim
