#include "edge/agent/commit_queue.hpp"

#include <algorithm>

#include "edge/buffer/packing.hpp"
#include "shared/runtime/log.hpp"

namespace waybill::edge {
namespace {

constexpr int rounds_of_a_problem = 10;

}  // namespace

CommitQueue::CommitQueue(EventLoop& loop, Buffer& buffer, std::function<void()> committed)
    : loop_(loop), buffer_(buffer), committed_(std::move(committed)) {}

void CommitQueue::add(Origin origin, Batch batch) {
  if (batch.records.empty() && batch.raw_copies.empty()) return;
  Queue& into = queue(origin);
  into.weight += weight_of(batch);
  const auto same_source =
      std::ranges::find(into.batches.rbegin(), into.batches.rend(), batch.source, &Batch::source);
  if (same_source == into.batches.rend() || needs_own_time(batch)) {
    into.batches.push_back(std::move(batch));
  } else {
    same_source->append(std::move(batch));
  }
  schedule(origin);
}

void CommitQueue::add_bookmark(Origin origin, const std::string& source, std::string bookmark) {
  queue(origin).bookmarks[source] = std::move(bookmark);
  schedule(origin);
}

void CommitQueue::await(Origin origin, Outcome outcome, std::function<void(const Outcome&)> done) {
  queue(origin).waiting.emplace_back(std::move(outcome), std::move(done));
  schedule(origin);
}

void CommitQueue::schedule(Origin origin) {
  if (origin == Origin::stream && !streams_prompt_ && queue(origin).weight < merged_weight) return;
  bool& scheduled = scheduled_.at(static_cast<std::size_t>(origin));
  if (std::exchange(scheduled, true)) return;
  // This runs after the handlers that are ready now, whose payloads so join the commit.
  loop_.post([this, origin, &scheduled] {
    scheduled = false;
    commit(origin);
  });
}

void CommitQueue::commit(Origin origin) {
  Queue& pending = queue(origin);
  if (pending.is_empty()) return;
  const Retention retention = origin == Origin::stream ? Retention::evictable : Retention::kept;
  const auto refusal = buffer_.append(pending.batches, retention, pending.bookmarks);
  if (refusal) {
    if (refusal->reason != problem_) log::error("cannot store: {}", refusal->reason);
    problem_ = refusal->reason;
    rounds_since_refusal_ = 0;
    if (origin == Origin::file) return;
  }

  for (auto& [outcome, done] : std::exchange(pending, {}).waiting) {
    if (refusal) {
      outcome = {.status = refusal->for_room ? Outcome::Status::full : Outcome::Status::failed,
                 .first_problem = refusal->reason};
    }
    done(outcome);
  }
  committed_();
}

void CommitQueue::commit_all() {
  if (!problem_.empty() && ++rounds_since_refusal_ > rounds_of_a_problem) problem_.clear();
  for (const Origin origin : {Origin::sender, Origin::stream, Origin::file}) commit(origin);
}

bool CommitQueue::is_empty() const {
  return std::ranges::all_of(queues_, &Queue::is_empty);
}

}  // namespace waybill::edge
