#pragma once

#include <array>

#include "edge/buffer/buffer.hpp"
#include "edge/sources/source.hpp"

namespace waybill::edge {

/// Gathers what the sources bring, so that payloads which arrive together share one write to disk.
/// Each origin has its own queue, since a full buffer means something else to each: a stream
/// evicts, a sender is refused, and a file waits.
class CommitQueue {
 public:
  /// `committed` is called after each commit.
  CommitQueue(EventLoop& loop, Buffer& buffer, std::function<void()> committed);

  /// Streams commit at once, like the rest, rather than at the next `commit_all`.
  void set_streams_prompt(bool prompt) { streams_prompt_ = prompt; }

  void add(Origin origin, Batch batch);
  void add_bookmark(Origin origin, const std::string& source, std::string bookmark);
  /// Calls `done` once all that was added before has been committed or refused.
  void await(Origin origin, Outcome outcome, std::function<void(const Outcome&)> done);

  /// One round. Call it each second.
  void commit_all();
  /// Forgets the pieces of files that wait for room. They will be read again.
  void drop_files() { queue(Origin::file) = {}; }
  bool is_empty() const;
  /// Why a commit was refused in the last few rounds, or nothing.
  const std::string& problem() const { return problem_; }

 private:
  struct Queue {
    std::vector<Batch> batches;  ///< One for each source, and each that `needs_own_time`.
    Bookmarks bookmarks;
    std::vector<std::pair<Outcome, std::function<void(const Outcome&)>>> waiting;
    std::uint64_t weight = 0;

    bool is_empty() const { return batches.empty() && bookmarks.empty() && waiting.empty(); }
  };

  Queue& queue(Origin origin) { return queues_.at(static_cast<std::size_t>(origin)); }
  void schedule(Origin origin);
  void commit(Origin origin);

  EventLoop& loop_;
  Buffer& buffer_;
  std::function<void()> committed_;
  std::array<Queue, 3> queues_;
  std::array<bool, 3> scheduled_{};
  bool streams_prompt_ = false;
  std::string problem_;
  int rounds_since_refusal_ = 0;
};

}  // namespace waybill::edge
