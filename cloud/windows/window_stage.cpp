#include "cloud/windows/window_stage.hpp"

#include <algorithm>
#include <list>
#include <map>

#include "cloud/stages/runner.hpp"
#include "cloud/storage/migrations.hpp"
#include "cloud/storage/topics.hpp"
#include "cloud/windows/stored_window.hpp"
#include "cloud/windows/transit_store.hpp"
#include "shared/runtime/metrics.hpp"
#include "shared/runtime/system.hpp"
#include "shared/wire/transit.hpp"

namespace waybill::cloud {
namespace {

/// About 100 MB, or half an hour of a whole country. A window that has been forgotten is read
/// again.
constexpr std::size_t max_remembered_versions = 200'000;
constexpr std::size_t max_remembered_windows = 1'000;
constexpr unsigned ticks_between_sweeps = 60;

Result<TransitDelivery> open(const kafka::Message& message) {
  const Result<Provenance> provenance = read_provenance(message.headers);
  if (!provenance) return provenance.error();
  Result<wire::Transit> transit = wire::decode_transit(message.value);
  if (!transit) return transit.error();
  return TransitDelivery{std::move(transit->source), std::move(transit->records),
                         provenance->received_at};
}

/// The delays and arrivals of each window, by when they were received.
using Inputs = std::map<WindowKey, std::map<Time, Records>>;

template <class Record>
void sort_into(Inputs& inputs, TransitDelivery& delivery, std::vector<Record> Records::* list) {
  for (Record& record : delivery.records.*list) {
    const WindowKey key{delivery.source, window_start_of(record.measured_at)};
    (inputs[key][delivery.received_at].*list).push_back(std::move(record));
  }
}

void report(const std::string& source, const StoredWindow::Counts& counts) {
  const auto add = [&](const char* name, const char* help, std::uint64_t amount) {
    metrics::Counter(name, help, {{"source", source}}).add(static_cast<double>(amount));
  };
  add("waybill_window_measurements_total", "Delays and waits, repeats aside", counts.measurements);
  add("waybill_window_late_total", "Records first received after their window closed", counts.late);
  add("waybill_window_cancelled_total", "Reports of a cancelled trip", counts.cancelled);
  add("waybill_window_unknown_total", "Measurements whose delay is unknown", counts.unknown);
  add("waybill_window_duplicates_total", "Records that a window already had", counts.duplicates);
}

class WindowStage final : public Stage {
 public:
  explicit WindowStage(const WindowSettings& settings) : settings_(settings) {}

  void process(const Turn& turn) override {
    std::vector<TransitDelivery> deliveries;
    for (const kafka::Message& message : turn.messages) {
      if (Result<TransitDelivery> delivery = open(message)) {
        deliveries.push_back(std::move(*delivery));
      } else {
        turn.set_aside(message, delivery.error().message);
      }
    }
    store_transit(turn.db, deliveries, settings_);

    Inputs inputs;
    for (TransitDelivery& delivery : deliveries) {
      sort_into(inputs, delivery, &Records::delays);
      sort_into(inputs, delivery, &Records::arrivals);
    }
    std::map<std::string, StoredWindow::Counts> counts;
    for (auto& [key, received] : inputs) {
      StoredWindow& window = recall(key);
      window.lock(turn.db);
      for (auto& [received_at, records] : received) {
        window.add(turn.db, std::move(records), received_at, counts[key.source]);
      }
      window.save(turn.db);
      forget_the_least_used();
    }
    for (const auto& [source, counted] : counts) report(source, counted);
    const Time now = wall_clock();
    for (const TransitDelivery& delivery : deliveries) {
      since_bridge_.observe(std::chrono::duration<double>(now - delivery.received_at).count());
    }
  }

  void tick(pg::Connection& db) override {
    if (++ticks_ % ticks_between_sweeps == 0) forget_finished_trips(db);
  }

 private:
  StoredWindow& recall(const WindowKey& key) {
    const auto found = std::ranges::find(windows_, key, &StoredWindow::key);
    if (found == windows_.end()) return windows_.emplace_front(key, settings_);
    windows_.splice(windows_.begin(), windows_, found);
    return *found;
  }

  void forget_the_least_used() {
    std::size_t versions = 0;
    for (const StoredWindow& window : windows_) versions += window.versions();
    while (windows_.size() > 1 &&
           (versions > max_remembered_versions || windows_.size() > max_remembered_windows)) {
      versions -= windows_.back().versions();
      windows_.pop_back();
    }
  }

  WindowSettings settings_;
  metrics::Delays since_bridge_{"waybill_window_since_bridge_seconds", "From the bridge to row"};
  std::list<StoredWindow> windows_;  ///< The most recently used first.
  unsigned ticks_ = 0;
};

}  // namespace

void run_window(const Settings& settings, std::stop_token stop) {
  const WindowSettings windows = read_window_settings(settings.file);
  run_stage(settings,
            {.name = "window",
             .topics = {topics::transit},
             .make = [&] { return std::make_unique<WindowStage>(windows); }},
            std::move(stop));
}

std::size_t rebuild_windows(const Settings& settings, const WindowRange& range) {
  const WindowSettings windows = read_window_settings(settings.file);
  pg::Connection db = open_database(settings.postgres_url);
  const pg::Rows keys = db.execute(R"(
    SELECT source, window_start FROM transit_windows
    WHERE $1 IN ('', source)
      AND window_start + $4::interval > coalesce($2::timestamptz, '-infinity')
      AND window_start < coalesce($3::timestamptz, 'infinity')
    ORDER BY window_start)",
                                   {range.source, range.from, range.to, Duration(window_length)});
  for (const pg::Row key : keys) {
    StoredWindow window({key[0].string(), key[1].time()}, windows);
    pg::Transaction transaction(db);
    // The last commit flushes all those before it.
    if (key != keys[keys.size() - 1]) db.script("SET LOCAL synchronous_commit = off");
    window.lock(db);
    window.rewrite(db);
    transaction.commit();
  }
  return keys.size();
}

}  // namespace waybill::cloud
