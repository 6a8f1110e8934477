#include "edge/buffer/buffer.hpp"

#include <algorithm>

#include "edge/buffer/packing.hpp"
#include "edge/buffer/salvage.hpp"
#include "shared/runtime/files.hpp"
#include "shared/runtime/log.hpp"

namespace waybill::edge {
namespace {

using namespace std::chrono_literals;
using sqlite::Failure;

/// A write costs a flash page, so deletions wait this long for an append to share one with.
constexpr Duration longest_unsaved = 1'500ms;
/// All the pages that a merge frees pass through the log, which has only its share of the quota.
constexpr std::uint64_t quota_per_loose_parcel = 2'048;
constexpr std::size_t max_notice_bytes = 2'000;

}  // namespace

Buffer::Buffer(BufferOptions options, const GatewayClock& clock, Chance chance)
    : options_(std::move(options)),
      clock_(clock),
      chance_(std::move(chance)),
      boot_(clock.machine().boot_id()) {
  const auto load_all = [this] {
    open();
    runs_.clear();
    for (Run& run : tables_->runs()) {
      run.state.closed = true;
      run.saved();
      runs_.emplace(run.state.run, std::move(run));
    }
    notes_ = tables_->notes();
    const bool is_new = notes_.empty() || !note(salvaged_note).empty();
    index_parcels();
    if (is_new) announce();
  };
  try {
    finish_salvage(options_);
    try {
      load_all();
    } catch (const Failure& failure) {
      if (failure.kind() != Failure::Kind::damaged) throw;
      tables_.reset();
      salvage(options_);
      load_all();
    }
  } catch (const Failure& failure) {
    throw std::runtime_error(fmt::format(
        "cannot open the buffer {}: {}", options_.path.string(),
        failure.kind() == Failure::Kind::locked
            ? "another agent is using it. Stop that one, or give this one its own [buffer] path"
            : failure.what()));
  }
}

Buffer::~Buffer() = default;

void Buffer::open() {
  tables_ = std::make_unique<Tables>(options_);
  data_quota_ = tables_->divide_quota(options_.quota);
  file_bytes_ = tables_->file_bytes();
}

/// Works out what each run holds from the parcels' labels.
void Buffer::index_parcels() {
  for (auto& [id, run] : runs_) {
    run.state.held.clear();
    run.parcels = run.bytes = run.loose_parcels = run.loose_weight = 0;
  }
  scan(0, [this](const Label& label) {
    if (!runs_.contains(label.run)) adopt(label);
    Run& run = runs_.at(label.run);
    run.hold(label);
    if (label.count > 0) run.state.accepted = std::max(run.state.accepted, label.numbers().last);
    progress_.next_position = std::max(progress_.next_position, label.position + 1);
    return true;
  });
  if (note(salvaged_note).empty()) return;
  for (auto& [id, run] : runs_) {
    run.lose_the_missing();
    run.revise();
  }
  progress_.unsaved_notes[salvaged_note] = "";
  add_notice(fmt::format(
      "the buffer was damaged: {} records were saved, and the old file is kept as {}.damaged",
      totals().records, options_.path.filename().string()));
}

/// Makes up the run of a parcel that outlived its run's row.
void Buffer::adopt(const Label& label) {
  Run& run = runs_[label.run];
  run.state = {.run = label.run, .source = "unknown", .closed = true};
  run.unsaved = true;
  if (auto body = tables_->body(label)) {
    const auto batch = wire::unpack(to_parcel({label, std::move(*body)}), wire::RawCopies::skip);
    if (batch) run.state.source = batch->source;
  }
}

/// Adds an empty run, by which the cloud can tell at once that older runs went with an old buffer.
void Buffer::announce() {
  const std::string source = "buffer";
  open_run(source).state.closed = true;
  progress_.open_runs.erase(source);
}

/// Salvages while running. What is in memory is still true, so the losses come out exact.
void Buffer::recover(const Failure& failure) {
  log::error("the buffer is damaged: {}", failure.what());
  tables_.reset();
  salvage(options_);
  open();
  progress_.unsaved_notes.insert(notes_.begin(), notes_.end());
  progress_.unsaved_notes[salvaged_note] = "yes";
  index_parcels();
}

std::optional<Failure> Buffer::guarded(const std::function<void()>& work) {
  if (!tables_) return Failure(Failure::Kind::other, "the buffer could not be salvaged");
  try {
    work();
    return std::nullopt;
  } catch (const Failure& failure) {
    if (failure.kind() == Failure::Kind::damaged) recover(failure);
    return failure;
  }
}

std::optional<Failure> Buffer::transact(const std::function<void()>& work) {
  learn_offset();
  return guarded([&] {
    Progress before = progress_;
    undo_.emplace();
    try {
      tables_->begin();
      if (progress_.erased_through < released_through_) tables_->erase(0, released_through_);
      progress_.erased_through = released_through_;
      for (const RunId id : std::exchange(progress_.forgotten, {})) tables_->erase(id);
      work();
      for (const Position at : std::exchange(progress_.ruined, {})) tables_->erase(at, at);
      for (const auto& [key, value] : progress_.unsaved_notes) tables_->put_note(key, value);
      for (const auto& [id, run] : runs_) {
        if (!run.needs_saving()) continue;
        tables_->put(run);
        edit(id).saved();
      }
      const std::uint64_t file_bytes = tables_->file_bytes();
      tables_->commit();
      if (free_disk_) *free_disk_ -= std::min(*free_disk_, file_bytes - file_bytes_);
      file_bytes_ = file_bytes;
    } catch (...) {
      tables_->roll_back();
      progress_ = std::move(before);
      for (auto& [id, run] : *undo_) {
        runs_.erase(id);
        if (run) runs_.emplace(id, std::move(*run));
      }
      undo_.reset();
      throw;
    }
    undo_.reset();
    last_commit_ = clock_.since_boot();
    for (auto& [key, value] : std::exchange(progress_.unsaved_notes, {})) notes_[key] = value;
  });
}

bool Buffer::has_unsaved() const {
  return progress_.erased_through < released_through_ || !progress_.ruined.empty() ||
         !progress_.forgotten.empty() || !progress_.unsaved_notes.empty() ||
         std::ranges::any_of(runs_, [](const auto& entry) { return entry.second.needs_saving(); });
}

Run& Buffer::edit(RunId id) {
  if (undo_ && !undo_->contains(id)) {
    const auto found = runs_.find(id);
    undo_->emplace(id, found == runs_.end() ? std::nullopt : std::optional(found->second));
  }
  return runs_[id];
}

Run& Buffer::open_run(const std::string& source) {
  RunId& id = progress_.open_runs[source];
  if (id != RunId::none) return edit(id);
  id = static_cast<RunId>(chance_());
  const std::string key = "run of " + source;
  Run& run = edit(id);
  run.state = {.run = id,
               .predecessor = static_cast<RunId>(std::strtoull(note(key).c_str(), nullptr, 10)),
               .source = source};
  run.boot = boot_;
  run.clock_offset = clock_.offset();
  run.loose_from = progress_.next_position;
  run.unsaved = true;
  progress_.unsaved_notes[key] = std::to_string(static_cast<std::uint64_t>(id));
  return run;
}

std::string Buffer::note(const std::string& key) const {
  for (const auto* notes : {&progress_.unsaved_notes, &notes_}) {
    if (const auto found = notes->find(key); found != notes->end()) return found->second;
  }
  return {};
}

void Buffer::learn_offset() {
  if (offset_learned_ || !clock_.offset()) return;
  offset_learned_ = true;
  for (auto& [id, run] : runs_) {
    if (run.boot != boot_ || run.clock_offset) continue;
    run.clock_offset = clock_.offset();
    run.unsaved = true;
  }
}

std::optional<Buffer::Refusal> Buffer::append(std::span<Batch> batches, Retention retention,
                                              const Bookmarks& bookmarks) {
  // Whole seconds keep shipments small. The epoch itself would mean "unknown".
  const Time now = std::max<Time>(std::chrono::floor<std::chrono::seconds>(clock_.now()), Time(1s));
  std::set<std::string> evicting;
  for (const Batch& batch : batches) {
    if (retention == Retention::evictable) evicting.insert(batch.source);
  }

  const auto store_all = [&] {
    // An empty buffer takes anything, so that no payload is refused for ever.
    const bool was_empty = totals().parcels == 0;
    for (Batch& batch : batches) {
      store(batch, retention, needs_own_time(batch) ? next_own_time() : now);
    }
    for (const auto& [source, mark] : bookmarks) {
      progress_.unsaved_notes["bookmark of " + source] = mark;
    }
    if (!was_empty && !batches.empty() && !make_room(evicting)) {
      throw Failure(Failure::Kind::full, "the buffer has reached its quota, or the disk is full");
    }
  };
  std::optional<Failure> failure = transact(store_all);
  if (failure && failure->kind() == Failure::Kind::damaged) failure = transact(store_all);
  if (!failure) return std::nullopt;

  const bool for_room = failure->kind() == Failure::Kind::full;
  if (retention == Retention::kept) return Refusal{for_room, failure->what()};
  for (const Batch& batch : batches) {
    Run& run = open_run(batch.source);
    const wire::Range numbers{run.state.accepted + 1, run.state.accepted + batch.records.size()};
    run.state.accepted = numbers.last;
    run.state.raw_copies_evicted += batch.raw_copies.size();
    run.revise();
    using Cause = wire::Loss::Cause;
    if (!batch.records.empty())
      run.lose({numbers, now, now, for_room ? Cause::quota : Cause::damage});
    (for_room ? progress_.totals.evicted : progress_.totals.damaged) += batch.records.size();
    progress_.totals.raw_copies_evicted += batch.raw_copies.size();
  }
  return Refusal{for_room, failure->what()};
}

Time Buffer::next_own_time() {
  const Time now = std::max<Time>(clock_.now(), Time(1s));
  const bool was_set_back = now < last_own_time_ - 1s;
  return last_own_time_ = was_set_back ? now : std::max(now, last_own_time_ + 1ms);
}

void Buffer::store(Batch& batch, Retention retention, Time now) {
  Run& run = open_run(batch.source);
  const Label like{.run = run.state.run,
                   .first = run.state.accepted + 1,
                   .retention = retention,
                   .from = now,
                   .to = now};
  if (const auto offset = clock_.offset()) correct_measurement_times(batch.records, *offset);
  batch.records.for_each([&](auto& record) { record.stamp = {++run.state.accepted, now}; });
  for (RawCopy& copy : batch.raw_copies) copy.accepted_at = now;

  const bool is_stream = retention == Retention::evictable;
  Packed packed = pack_all(batch, like, is_stream ? effort_for(batch, 0s) : wire::Effort::fast);
  for (StoredParcel& parcel : packed.parcels) {
    if (is_stream && join_newest(run, parcel)) continue;
    parcel.label.position = progress_.next_position++;
    tables_->put(parcel.label, parcel.body);
    run.hold(parcel.label);
  }
  ++run.revision;
  if (packed.raw_copies_left_out > 0) {
    log::warn("source {}: a raw copy is too large to ship, even compressed", run.state.source);
    run.state.raw_copies_evicted += packed.raw_copies_left_out;
    progress_.totals.raw_copies_evicted += packed.raw_copies_left_out;
    run.revise();
  }
}

std::string Buffer::bookmark(const std::string& source) const {
  return note("bookmark of " + source);
}

/// Visits the parcels that are still held.
void Buffer::scan(Position after, const Tables::Visit& visit) {
  tables_->scan(std::max(after, released_through_), [&](const Label& label) {
    return progress_.ruined.contains(label.position) || visit(label);
  });
}

/// Nothing if the parcel is damaged, in which case it has been written off.
std::optional<StoredParcel> Buffer::read(const Label& label) {
  if (std::optional<std::string> body = tables_->body(label)) {
    return StoredParcel{label, std::move(*body)};
  }
  write_off(label);
  return std::nullopt;
}

void Buffer::write_off(const Label& label) {
  try {
    write_file(options_.path.string() + ".damaged-parcel", tables_->unchecked_body(label),
               Access::owner_only);
  } catch (const std::system_error& error) {
    log::warn("cannot keep a damaged parcel: {}", error.what());
  }
  Run& run = edit(label.run);
  run.let_go(label);
  run.state.raw_copies_evicted += label.raw_copies;
  run.revise();
  if (label.count > 0) run.lose({label.numbers(), label.from, label.to, wire::Loss::Cause::damage});
  progress_.ruined.insert(label.position);
  progress_.totals.damaged += label.count;
  add_notice(fmt::format("a parcel of source {} was damaged on disk", run.state.source));
}

void Buffer::maintain() {
  learn_offset();
  const auto due = std::ranges::find_if(runs_, [this](const auto& entry) {
    const Run& run = entry.second;
    return run.loose_parcels > 1 && (run.state.closed || run.loose_weight >= merged_weight ||
                                     run.loose_parcels >= options_.quota / quota_per_loose_parcel);
  });
  if (due != runs_.end()) transact([this, id = due->first] { merge_loose(id); });
  if (clock_.since_boot() - last_commit_ >= longest_unsaved && has_unsaved()) transact([] {});
}

void Buffer::close_runs() {
  for (const auto& [source, id] : std::exchange(progress_.open_runs, {})) {
    runs_.at(id).state.closed = true;
    runs_.at(id).revise();
  }
  if (has_unsaved()) transact([] {});
}

void Buffer::set_quota(std::uint64_t quota) {
  options_.quota = quota;
  guarded([&] { data_quota_ = tables_->divide_quota(quota); });
}

void Buffer::add_notice(const std::string& text) {
  const std::string notice = note("notice");
  if (notice.find(text) != std::string::npos) return;
  log::error("{}", text);
  if (notice.size() > max_notice_bytes) return;
  progress_.unsaved_notes["notice"] = notice.empty() ? text : notice + "; " + text;
}

BufferTotals Buffer::totals() const {
  BufferTotals totals = progress_.totals;
  for (const auto& [id, run] : runs_) {
    for (const wire::Range& range : run.state.held) totals.records += range.last - range.first + 1;
    totals.parcels += run.parcels;
    totals.bytes += run.bytes;
  }
  return totals;
}

std::optional<Time> Buffer::oldest() {
  Time time{};
  guarded([&] {
    scan(0, [&](const Label& label) {
      time = runs_.at(label.run).true_time(label.from);
      return false;
    });
  });
  return time == Time{} ? std::nullopt : std::optional(time);
}

}  // namespace waybill::edge
