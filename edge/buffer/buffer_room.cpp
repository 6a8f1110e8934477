// How the buffer keeps within its quota: merging first, then eviction.
#include <algorithm>
#include <array>

#include "edge/buffer/buffer.hpp"
#include "edge/buffer/packing.hpp"

namespace waybill::edge {
namespace {

/// Left free on the disk, for the write-ahead log.
constexpr std::uint64_t disk_reserve = std::uint64_t{4} << 20;
/// Merging fewer parcels than this frees too little to be worth it at every commit.
constexpr std::uint64_t fewest_worth_merging = 16;

}  // namespace

bool Buffer::fits() {
  const std::uint64_t used = tables_->used_bytes();
  // What the file grows by is written twice: to the log, and then to the file.
  const bool on_disk =
      !free_disk_ || used <= file_bytes_ || (used - file_bytes_) * 2 + disk_reserve <= *free_disk_;
  return used <= data_quota_ && on_disk;
}

bool Buffer::make_room(const std::set<std::string>& sources) {
  const auto merge_any = [this] {
    return std::ranges::any_of(runs_, [this](const auto& entry) {
      return entry.second.loose_parcels >= fewest_worth_merging && merge_loose(entry.first);
    });
  };
  const auto evict = [&](bool (Buffer::*step)(const std::string&)) {
    return std::ranges::any_of(sources, [&](const auto& source) { return (this->*step)(source); });
  };
  while (!fits()) {
    if (!merge_any() && !evict(&Buffer::evict_raw_copies) && !evict(&Buffer::evict_oldest)) {
      return false;
    }
  }
  return true;
}

/// Merges the run's oldest group of loose parcels. Returns whether it made any progress.
bool Buffer::merge_loose(RunId id) {
  Run& run = edit(id);
  std::vector<Label> group;
  std::uint64_t weight = 0;
  bool complete = run.state.closed;
  scan(run.loose_from - 1, [&](const Label& label) {
    if (label.run != id) return label.position < run.newest;
    if (!group.empty() && !can_merge(group.back(), label, weight)) {
      if (group.size() > 1) {
        complete = true;
        return false;
      }
      run.settle(group.front());
      group.clear();
      weight = 0;
    }
    group.push_back(label);
    weight += label.weight;
    return true;
  });
  if (group.size() < 2) return false;

  std::vector<StoredParcel> parcels;
  for (const Label& label : group) {
    std::optional<StoredParcel> parcel = read(label);
    if (!parcel) return true;
    parcels.push_back(std::move(*parcel));
  }
  Result<std::vector<StoredParcel>> merged = merge(parcels, run, Times::as_stamped);
  if (!merged || merged->size() != 1) {
    for (const Label& label : group) run.settle(label);
    return true;
  }
  for (const Label& label : group) {
    tables_->erase(label.position, label.position);
    run.let_go(label);
  }
  StoredParcel& parcel = merged->front();
  parcel.label.position = group.back().position;
  tables_->put(parcel.label, parcel.body);
  run.hold(parcel.label);
  if (complete) run.settle(parcel.label);
  return true;
}

/// Stores a parcel as part of the buffer's newest, if that is the run's and both fit in a page. A
/// commit then writes that one page, where a new row every second would keep splitting pages.
bool Buffer::join_newest(Run& run, const StoredParcel& parcel) {
  const Position at = progress_.next_position - 1;
  const auto passed = progress_.evicted_through.find(run.state.source);
  if (run.newest != at || at <= sealed_through_ ||
      (passed != progress_.evicted_through.end() && at <= passed->second.first)) {
    return false;
  }
  std::optional<Label> newest;
  scan(at - 1, [&](const Label& label) {
    newest = label;
    return false;
  });
  if (!newest || newest->bytes + parcel.label.bytes > Tables::page_bytes ||
      !can_merge(*newest, parcel.label, newest->weight)) {
    return false;
  }
  std::optional<StoredParcel> earlier = read(*newest);
  if (!earlier) return false;
  const auto joined = merge(std::array{std::move(*earlier), parcel}, run, Times::as_stamped);
  if (!joined || joined->size() != 1) return false;
  run.let_go(*newest);
  tables_->put(joined->front().label, joined->front().body);
  run.hold(joined->front().label);
  return true;
}

/// The source's first evictable parcel past `after`, which moves up to it.
std::optional<Label> Buffer::find_evictable(const std::string& source, Position& after,
                                            bool raw_only) {
  std::optional<Label> found;
  scan(after, [&](const Label& label) {
    after = label.position;
    if (label.retention == Retention::evictable && (!raw_only || label.raw_copies > 0) &&
        runs_.at(label.run).state.source == source) {
      found = label;
    }
    return !found;
  });
  return found;
}

bool Buffer::evict_raw_copies(const std::string& source) {
  const auto label = find_evictable(source, progress_.evicted_through[source].first, true);
  if (!label) return false;
  std::optional<StoredParcel> parcel = read(*label);
  if (!parcel) return true;
  Run& run = edit(label->run);
  run.let_go(*label);
  tables_->erase(label->position, label->position);
  if (label->count > 0) {
    const StoredParcel stripped = strip_raw_copies(std::move(*parcel));
    tables_->put(stripped.label, stripped.body);
    run.hold(stripped.label);
  }
  run.state.raw_copies_evicted += label->raw_copies;
  run.revise();
  progress_.totals.raw_copies_evicted += label->raw_copies;
  return true;
}

bool Buffer::evict_oldest(const std::string& source) {
  const auto label = find_evictable(source, progress_.evicted_through[source].second, false);
  if (!label) return false;
  Run& run = edit(label->run);
  run.let_go(*label);
  tables_->erase(label->position, label->position);
  if (label->count > 0) run.lose({label->numbers(), label->from, label->to});
  progress_.totals.evicted += label->count;
  return true;
}

}  // namespace waybill::edge
