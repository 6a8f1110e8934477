#pragma once

#include <list>
#include <set>

#include "edge/agent/commit_queue.hpp"
#include "edge/sampling/fusion.hpp"

namespace waybill::edge {

/// The way from one vehicle's bus sources, through their fusion, to the commit queue.
class Onboard {
 public:
  Onboard(std::unique_ptr<Fusion> fusion, CommitQueue& queue, const GatewayClock& clock);

  /// Calls `fused` once what the readings lead to is in the queue; for a live input, at once.
  void add(const SourceSettings& input, Origin origin, std::vector<Reading> readings,
           std::function<void()> fused);
  void set_more_to_come(const SourceSettings& input, bool more);
  bool is_running() const { return fusion_->is_running(clock_.now()); }

  /// Queues the readings that are ready. Call it each second.
  void collect();
  /// Queues all that is held, unless a file that is half read will give it again.
  void finish();

 private:
  void enqueue(Origin origin, void (Fusion::*give)(Time, std::vector<Reading>&));

  std::unique_ptr<Fusion> fusion_;
  CommitQueue& queue_;
  const GatewayClock& clock_;
  /// Once any input is live, the vehicle's readings cannot wait for room.
  Origin origin_ = Origin::file;
  std::set<std::string> unfinished_files_;
  std::list<std::pair<const SourceSettings*, std::function<void()>>> ahead_;
};

}  // namespace waybill::edge
