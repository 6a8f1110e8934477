#pragma once

#include <list>

#include "edge/agent/inlet.hpp"

namespace waybill::edge {

/// The sources of one configuration, at work. The settings must outlive it.
class RunningSources {
 public:
  /// Throws if one cannot start.
  RunningSources(const Settings& settings, Host& host, CommitQueue& queue, const Buffer& buffer,
                 GatewayClock& clock);
  /// Stops the transports, and commits all that they have brought.
  ~RunningSources();

  /// Call it each second, before committing.
  void collect();
  const std::list<Inlet>& inlets() const { return inlets_; }

 private:
  void stop();

  CommitQueue& queue_;
  std::map<std::string, Onboard> vehicles_;
  std::list<Inlet> inlets_;
  std::vector<std::unique_ptr<Source>> transports_;
};

}  // namespace waybill::edge
