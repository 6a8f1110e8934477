#include "edge/agent/running_sources.hpp"

namespace waybill::edge {

RunningSources::RunningSources(const Settings& settings, Host& host, CommitQueue& queue,
                               const Buffer& buffer, GatewayClock& clock)
    : queue_(queue) {
  try {
    for (const SourcePlan& plan : settings.sources) {
      Onboard* onboard = nullptr;
      if (plan.settings.kind == formats::FormatKind::bus) {
        const std::string& vehicle = plan.settings.vehicle;
        onboard = &vehicles_.try_emplace(vehicle, settings.make_fusion(vehicle), queue, clock)
                       .first->second;
      }
      Inlet& inlet = inlets_.emplace_back(plan, queue, buffer, clock, onboard);
      transports_.push_back(plan.start(host, inlet));
    }
  } catch (...) {
    stop();
    throw;
  }
}

RunningSources::~RunningSources() {
  stop();
}

void RunningSources::stop() {
  transports_.clear();
  for (Inlet& inlet : inlets_) inlet.finish();
  for (auto& [vehicle, onboard] : vehicles_) onboard.finish();
  queue_.commit_all();
  queue_.drop_files();
}

void RunningSources::collect() {
  for (auto& [vehicle, onboard] : vehicles_) onboard.collect();
}

}  // namespace waybill::edge
