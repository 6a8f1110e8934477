#include "sim/fleet/outlet.hpp"

#include <fmt/core.h>

#include <cstdio>

#include "shared/model/text.hpp"
#include "shared/runtime/log.hpp"

namespace waybill::sim {
namespace {

constexpr std::size_t request_bytes = 256 << 10;

}  // namespace

Outlet::Outlet(const std::vector<std::filesystem::path>& gateways, std::vector<std::string> urls,
               std::function<bool()> pause)
    : urls_(std::move(urls)), pause_(std::move(pause)) {
  for (const auto& folder : gateways) urls_.push_back(agents_.emplace_back(folder).url());
}

void Outlet::add(const std::vector<Payload>& payloads) {
  for (const Payload& payload : payloads) {
    const Destination destination =
        urls_.empty() ? Destination()
                      : Destination(payload.vehicle % urls_.size(), payload.maker->name);
    std::string& lines = waiting_[destination];
    lines.append(payload.json).push_back('\n');
    if (lines.size() >= request_bytes) send(destination, lines);
  }
}

void Outlet::flush() {
  for (auto& [destination, lines] : waiting_) {
    if (!lines.empty()) send(destination, lines);
  }
}

void Outlet::send(Destination destination, std::string& lines) {
  if (urls_.empty()) {
    fmt::print("{}", lines);
    std::fflush(stdout);
    return lines.clear();
  }
  const std::string url =
      fmt::format("{}/sources/{}", urls_[destination.first], destination.second);
  for (int attempt = 1;; ++attempt) {
    const auto answer = http_.send({.method = "POST", .url = url, .body = lines});
    if (answer && answer->status == 202) break;
    const std::string problem = answer ? quoted(trim(answer->body), 200) : answer.error().message;
    if (answer && answer->status < 500) {
      throw std::runtime_error(fmt::format("{} answered {}: {}", url, answer->status, problem));
    }
    if (attempt == 50) log::warn("still trying {}: {}", url, problem);
    for (AgentProcess& agent : agents_) agent.check();
    if (!pause_()) break;
  }
  lines.clear();
}

void Outlet::drain() {
  for (AgentProcess& agent : agents_) agent.start_draining();
  for (AgentProcess& agent : agents_) {
    while (!agent.has_drained() && pause_()) {
    }
  }
}

}  // namespace waybill::sim
