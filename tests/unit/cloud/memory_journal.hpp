#pragma once

#include <algorithm>
#include <map>

#include "cloud/detect/journal.hpp"

namespace waybill::cloud::test {

/// A journal of one track, which also stores readings as the loader does.
class MemoryJournal final : public Journal {
 public:
  /// All that it holds, as one run of the detectors over the same readings would give it.
  Findings findings;

  TrackChange load(const std::string& vehicle_id, std::span<const Reading> readings) {
    TrackChange change{.vehicle_id = vehicle_id};
    if (!readings_.empty()) change.previous_newest = readings_.rbegin()->first;
    std::map<Time, Signals> changed;
    for (const Reading& reading : readings) {
      Signals& stored = readings_[reading.measured_at];
      if (stored.fill_from(reading.signals)) changed[reading.measured_at] = stored;
    }
    for (const auto& [at, signals] : changed) {
      if (at > change.previous_newest) {
        change.appended.push_back({{.measured_at = at, .signals = signals}});
      } else {
        change.revised.push_back({at, at});
      }
    }
    return change;
  }

  std::vector<std::optional<Checkpoint>> last_checkpoints(std::span<const Query> queries) override {
    std::optional<Checkpoint> last;
    for (const Checkpoint& checkpoint : findings.checkpoints) {
      if (checkpoint.at <= queries[0].range.to) last = checkpoint;
    }
    return {last};
  }

  std::vector<Page> read(std::span<const Query> queries, std::size_t limit) override {
    const auto [from, to] = queries[0].range;
    Page page{.checkpoints = findings.checkpoints};
    for (auto next = readings_.lower_bound(from); next != readings_.end(); ++next) {
      if (next->first > to || page.readings.size() == limit) break;
      page.readings.push_back({{.measured_at = next->first, .signals = next->second}});
    }
    return {page};
  }

  void write(std::span<const Entry> entries) override {
    for (const auto& [track, fresh, replaces] : entries) {
      const auto [from, to] = replaces.value_or(TimeRange{dusk, dawn});
      for (const Leg& leg : fresh.legs) {
        std::erase_if(findings.legs, [&](const Leg& old) {
          return old.segment == leg.segment && old.started_at == leg.started_at;
        });
      }
      splice(findings.events, fresh.events, &EventVersion::as_of, {from, to});
      splice(findings.legs, fresh.legs, &Leg::segment, {from, to});
      splice(findings.checkpoints, fresh.checkpoints, &Checkpoint::at, {from + Duration(1), to});
    }
  }

 private:
  template <class T>
  static void splice(std::vector<T>& rows, const std::vector<T>& fresh, Time T::* time,
                     TimeRange gone) {
    std::erase_if(rows,
                  [&](const T& row) { return row.*time >= gone.from && row.*time <= gone.to; });
    for (const T& row : fresh)
      rows.insert(std::ranges::upper_bound(rows, row.*time, {}, time), row);
  }

  std::map<Time, Signals> readings_;
};

}  // namespace waybill::cloud::test
