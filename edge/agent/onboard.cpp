#include "edge/agent/onboard.hpp"

namespace waybill::edge {

Onboard::Onboard(std::unique_ptr<Fusion> fusion, CommitQueue& queue, const GatewayClock& clock)
    : fusion_(std::move(fusion)), queue_(queue), clock_(clock) {}

void Onboard::add(const SourceSettings& input, Origin origin, std::vector<Reading> readings,
                  std::function<void()> fused) {
  fusion_->add(input, origin, std::move(readings), clock_.now());
  if (origin == Origin::file) {
    ahead_.emplace_back(&input, std::move(fused));
    collect();
    return;
  }
  origin_ = Origin::stream;
  // A sender is about to be told that its payload is on disk.
  if (origin == Origin::sender) enqueue(origin, &Fusion::flush);
  fused();
}

void Onboard::set_more_to_come(const SourceSettings& input, bool more) {
  fusion_->set_more_to_come(input, more);
  if (more) {
    unfinished_files_.insert(input.name);
  } else if (unfinished_files_.erase(input.name) > 0) {
    collect();
  }
}

void Onboard::collect() {
  // What a file's position stands for must commit with it.
  enqueue(ahead_.empty() ? origin_ : Origin::file, &Fusion::collect);
  ahead_.remove_if([this](const auto& entry) {
    if (fusion_->is_ahead(*entry.first)) return false;
    entry.second();
    return true;
  });
}

void Onboard::finish() {
  const bool all_read = ahead_.empty() && unfinished_files_.empty();
  if (all_read || origin_ == Origin::stream) enqueue(origin_, &Fusion::flush);
}

void Onboard::enqueue(Origin origin, void (Fusion::*give)(Time, std::vector<Reading>&)) {
  Batch batch{.source = std::string(onboard_source), .format = std::string(onboard_source)};
  (*fusion_.*give)(clock_.now(), batch.records.readings);
  queue_.add(origin, std::move(batch));
}

}  // namespace waybill::edge
