#include "cloud/detect/engine.hpp"

#include <algorithm>

namespace waybill::cloud {
namespace {

/// Past this many tracks in memory, all are dropped, and those still in use are recomputed.
constexpr std::size_t max_heads = 500'000;
constexpr std::size_t max_jobs_at_once = 256;
/// Pages start small, since most recomputations end within two segments.
constexpr std::size_t first_page_readings = 400;
constexpr std::size_t max_readings_at_once = max_jobs_at_once * first_page_readings;

}  // namespace

/// Takes one track's detectors through each range of stored readings that has changed.
class Engine::Recomputation {
 public:
  Recomputation(const TrackChange& change, std::vector<TimeRange> ranges)
      : change_(&change), ranges_(std::move(ranges)), detector_(change.vehicle_id) {}

  bool is_done() const { return !entry_ && next_range_ == ranges_.size(); }
  bool needs_start() const { return !entry_ && !is_done(); }

  Journal::Query start_query() const { return {change_->track, {dawn, ranges_[next_range_].from}}; }

  void start(const std::optional<Checkpoint>& checkpoint) {
    const bool is_restored = detector_.restore(checkpoint ? checkpoint->state : std::string_view());
    next_ = is_restored ? checkpoint->at : dawn;
    if (!is_restored) finished_.clear();  // This stretch covers them again.
    started_for_ = next_range_;
    entry_ = {.track = change_->track, .replaces = TimeRange{next_, dusk}};
  }

  Journal::Query page_query() const { return {change_->track, {next_, *change_->previous_newest}}; }

  void take(const Journal::Page& page, bool is_last, Engine& engine) {
    for (const ReceivedReading& reading : page.readings) {
      if (detector_.is_past_segment(reading.measured_at)) {
        detector_.begin_segment(reading.measured_at, entry_->findings);
        if (has_converged(page.checkpoints)) {
          entry_->replaces->to = entry_->findings.checkpoints.back().at - Duration(1);
          entry_->findings.checkpoints.pop_back();
          return finish();
        }
      }
      detector_.take(reading.measured_at, reading.signals, engine.rulebook_, entry_->findings);
      next_ = reading.measured_at + Duration(1);
      ++readings_;
    }
    if (!is_last) return;
    engine.heads_.insert_or_assign(change_->track, Head{*change_->previous_newest, detector_});
    next_range_ = ranges_.size();
    finish();
  }

  std::size_t readings() const { return readings_; }
  std::vector<Journal::Entry>& finished() { return finished_; }

 private:
  /// Whether all that the journal holds from the newest checkpoint to the next range is still true.
  bool has_converged(const std::vector<Checkpoint>& stored) {
    if (entry_->findings.checkpoints.empty()) return false;
    const Checkpoint& fresh = entry_->findings.checkpoints.back();
    while (next_range_ < ranges_.size() && ranges_[next_range_].to < fresh.at) ++next_range_;
    if (next_range_ == started_for_) return false;
    const bool more_is_near =
        next_range_ < ranges_.size() && ranges_[next_range_].from < fresh.at + segment_length;
    const auto old = std::ranges::lower_bound(stored, fresh.at, {}, &Checkpoint::at);
    return !more_is_near && old != stored.end() && *old == fresh;
  }

  void finish() {
    finished_.push_back(std::move(*entry_));
    entry_.reset();
  }

  const TrackChange* change_;
  std::vector<TimeRange> ranges_;
  std::size_t next_range_ = 0;
  std::size_t started_for_ = 0;  ///< The range that the current stretch must get past.
  Detector detector_;
  std::vector<Journal::Entry> finished_;
  std::optional<Journal::Entry> entry_;
  Time next_{};
  std::size_t readings_ = 0;
};

void Engine::set_rulebook(Rulebook rulebook) {
  rulebook_ = std::move(rulebook);
  for (auto& [track, head] : heads_) head.detector.forget_rulebook();
}

std::size_t Engine::update(Journal& journal, std::span<const TrackChange> changes) {
  if (heads_.size() > max_heads) heads_.clear();

  std::size_t recomputed = 0;
  std::vector<Recomputation> jobs;
  for (const TrackChange& change : changes) {
    if (!change.previous_newest) {
      heads_.insert_or_assign(change.track, Head{dawn, Detector(change.vehicle_id)});
      continue;
    }
    const Time newest = *change.previous_newest;
    std::vector<TimeRange> ranges = change.revised;
    if (!knows(change.track, newest)) {
      forget(change.track);
      if (!change.appended.empty()) ranges.push_back({newest, newest});
    }
    if (!ranges.empty()) jobs.emplace_back(change, std::move(ranges));
    if (jobs.size() == max_jobs_at_once) recomputed += recompute(journal, jobs);
  }
  recomputed += recompute(journal, jobs);

  std::vector<Journal::Entry> entries;
  for (const TrackChange& change : changes) {
    if (change.appended.empty()) continue;
    Head& head = heads_.at(change.track);
    Findings findings;
    for (const ReceivedReading& reading : change.appended) {
      head.detector.take(reading.measured_at, reading.signals, rulebook_, findings);
    }
    head.newest = change.appended.back().measured_at;
    if (!findings.empty()) entries.push_back({change.track, std::move(findings)});
  }
  if (!entries.empty()) journal.write(entries);
  return recomputed;
}

std::vector<TrackId> Engine::conclude(Journal& journal, std::span<const TrackId> tracks, Time now) {
  std::vector<TrackId> changed;
  std::vector<Journal::Entry> entries;
  for (const TrackId track : tracks) {
    // With no state, the track's end was not reached, and so its ending still holds.
    const auto found = heads_.find(track);
    if (found == heads_.end()) continue;
    Head& head = found->second;
    Findings ending = head.detector.ending(head.newest, now, rulebook_);
    if (ending == head.ending) continue;
    head.ending = ending;
    entries.push_back({track, std::move(ending), TimeRange{dusk, dusk}});
    changed.push_back(track);
  }
  if (!entries.empty()) journal.write(entries);
  return changed;
}

bool Engine::knows(TrackId track, Time newest) const {
  const auto head = heads_.find(track);
  return head != heads_.end() && head->second.newest == newest;
}

bool Engine::is_concluded(TrackId track, Time now) const {
  const Head& head = heads_.at(track);
  return head.ending == head.detector.ending(head.newest, now, rulebook_);
}

std::size_t Engine::recompute(Journal& journal, std::vector<Recomputation>& jobs) {
  std::size_t recomputed = 0;
  std::vector<Journal::Entry> entries;
  for (std::size_t limit = first_page_readings; !jobs.empty();) {
    std::vector<Journal::Query> queries;
    for (const Recomputation& job : jobs) {
      if (job.needs_start()) queries.push_back(job.start_query());
    }
    if (!queries.empty()) {
      const auto checkpoints = journal.last_checkpoints(queries);
      auto checkpoint = checkpoints.begin();
      for (Recomputation& job : jobs) {
        if (job.needs_start()) job.start(*checkpoint++);
      }
      limit = first_page_readings;
    }

    queries.clear();
    for (const Recomputation& job : jobs) queries.push_back(job.page_query());
    const std::vector<Journal::Page> pages = journal.read(queries, limit);
    for (std::size_t i = 0; i < jobs.size(); ++i) {
      jobs[i].take(pages[i], pages[i].readings.size() < limit, *this);
      if (!jobs[i].is_done()) continue;
      recomputed += jobs[i].readings();
      std::ranges::move(jobs[i].finished(), std::back_inserter(entries));
    }
    limit = std::min(2 * limit, max_readings_at_once / jobs.size());
    std::erase_if(jobs, [](const Recomputation& job) { return job.is_done(); });
  }
  if (!entries.empty()) journal.write(entries);
  return recomputed;
}

}  // namespace waybill::cloud
