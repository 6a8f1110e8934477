#include "cloud/load/load.hpp"

#include "cloud/detect/detection.hpp"
#include "cloud/load/dead_letter_store.hpp"
#include "cloud/load/live_view.hpp"
#include "cloud/load/lookahead.hpp"
#include "cloud/load/reading_batch.hpp"
#include "cloud/load/reading_store.hpp"
#include "cloud/load/shipped_values.hpp"
#include "cloud/stages/runner.hpp"
#include "shared/runtime/metrics.hpp"
#include "shared/runtime/system.hpp"

namespace waybill::cloud {
namespace {

// What is held in memory before it is written, whatever a turn's records unfold to.
constexpr std::size_t most_readings = 250'000;
constexpr std::size_t most_letter_bytes = std::size_t{32} << 20;
constexpr unsigned ticks_between_sweeps = 3;

double seconds(Duration duration) {
  return std::chrono::duration<double>(duration).count();
}

class Load : public Stage {
 public:
  explicit Load(Lookahead& lookahead) : lookahead_(lookahead) {}

  void process(const Turn& turn) override {
    const Lookahead::Watch watch(lookahead_);
    std::vector<Consignment> latest;
    for (const kafka::Message& message : turn.messages) {
      auto provenance = read_provenance(message.headers);
      std::optional<Error> problem;
      if (!provenance) {
        problem = provenance.error();
      } else if (message.partition.topic == topics::telemetry) {
        problem = add_readings(turn.db, message, *provenance);
      } else if (message.partition.topic == topics::dlq) {
        problem = add_letter(turn.db, message, std::move(*provenance));
      } else if (auto values = open_consignment(message)) {
        latest.push_back(std::move(*values));
      } else {
        latest_refused_.add();
      }
      if (problem) turn.set_aside(message, problem->message);
    }
    store_letters(turn.db);
    switch_pass(turn.db, Pass::first);
    store_readings(turn.db);
    latest_refused_.add(static_cast<double>(add_shipped_values(turn.db, latest, live_)));
    live_.store(turn.db, pass_);
  }

  void tick(pg::Connection& db) override {
    if (++ticks_ % ticks_between_sweeps == 0) detection_.end_silent_tracks(db);
  }

 private:
  std::optional<Error> add_readings(pg::Connection& db, const kafka::Message& message,
                                    const Provenance& provenance) {
    auto telemetry = wire::decode_telemetry(message.value);
    if (!telemetry) return telemetry.error();
    // Unpack has seen to this, but the topic is open to others.
    for (std::size_t i = 0; i < telemetry->readings.size(); ++i) {
      const Time received_at = provenance.received_at + telemetry->received_after(i);
      if (auto error = check_measured_at(telemetry->readings[i].measured_at, received_at))
        return error;
    }
    // Kafka may have outlived an earlier database, which has alerted about these already.
    const bool is_repeat = provenance.pass == Pass::first && message.timestamp < made_at(db);
    switch_pass(db, is_repeat ? Pass::replay : provenance.pass);
    readings_.add(std::move(*telemetry), provenance.received_at);
    if (readings_.size() >= most_readings) store_readings(db);
    return std::nullopt;
  }

  Time made_at(pg::Connection& db) {
    if (made_at_ == Time{}) {
      made_at_ = db.execute("SELECT min(applied_at) FROM schema_migrations")[0][0].time();
    }
    return made_at_;
  }

  void switch_pass(pg::Connection& db, Pass pass) {
    if (pass == pass_) return;
    store_readings(db);
    live_.store(db, pass_);
    pass_ = pass;
  }

  void store_readings(pg::Connection& db) {
    const std::size_t count = readings_.size();
    if (count == 0) return;
    std::vector<TrackChange> tracks = readings_.take(pass_);
    for (const TrackChange& track : tracks) {
      LiveView::Vehicle& vehicle = live_[track.vehicle_id];
      for (const auto& reading : track.appended) {
        vehicle.add(track.source, reading, reading.received_at);
      }
    }
    const std::size_t stored = store_.store(db, tracks, pass_);
    detection_.update(db, tracks, pass_);
    measure(tracks, count, stored);
  }

  void measure(const std::vector<TrackChange>& tracks, std::size_t count, std::size_t stored) {
    const Time now = wall_clock();
    std::size_t in_order = 0;
    for (const TrackChange& track : tracks) {
      in_order += track.appended.size();
      if (track.appended.empty() || pass_ != Pass::first) continue;
      end_to_end_.observe(seconds(now - track.appended.front().measured_at));
      since_bridge_.observe(seconds(now - track.appended.front().received_at));
    }
    in_order_.add(static_cast<double>(in_order));
    late_.add(static_cast<double>(stored - in_order));
    duplicate_.add(static_cast<double>(count - stored));
  }

  std::optional<Error> add_letter(pg::Connection& db, const kafka::Message& message,
                                  Provenance provenance) {
    auto letter = wire::decode_dead_letter(message.value);
    if (!letter) return letter.error();
    letter_bytes_ += letter->payload.size();
    letters_.push_back({std::move(*letter), std::move(provenance)});
    if (letter_bytes_ >= most_letter_bytes) store_letters(db);
    return std::nullopt;
  }

  void store_letters(pg::Connection& db) {
    dead_letters_.add(static_cast<double>(store_dead_letters(db, letters_)));
    letters_.clear();
    letter_bytes_ = 0;
  }

  static metrics::Counter readings_counter(const char* outcome) {
    return {"waybill_load_readings_total", "Readings loaded, by outcome", {{"outcome", outcome}}};
  }

  Lookahead& lookahead_;
  Pass pass_ = Pass::first;  ///< Of all that `readings_` and `live_` hold.
  Time made_at_{};           ///< Of the database.
  ReadingBatch readings_;
  ReadingStore store_;
  Detection detection_;
  LiveView live_;
  std::vector<DeadLetterRow> letters_;
  std::size_t letter_bytes_ = 0;
  unsigned ticks_ = 0;

  metrics::Counter in_order_ = readings_counter("in_order");
  metrics::Counter late_ = readings_counter("late");
  metrics::Counter duplicate_ = readings_counter("duplicate");
  metrics::Counter dead_letters_{"waybill_load_dead_letters_total", "New dead letters stored"};
  metrics::Counter latest_refused_{"waybill_load_latest_refused_total",
                                   "Latest values that were kept out of the live view"};
  metrics::Delays end_to_end_{"waybill_load_end_to_end_seconds", "From measurement to row"};
  metrics::Delays since_bridge_{"waybill_load_since_bridge_seconds", "From the bridge to row"};
};

}  // namespace

void run_load(const Settings& settings, std::stop_token stop) {
  Lookahead lookahead(settings);
  // Once only: a later rebalance must not undo rules that another process has published since.
  bool has_published = false;
  const auto make = [&] {
    if (!has_published) {
      pg::Connection db(settings.postgres_url);
      publish_rules(db, settings.file);
      has_published = true;
    }
    return std::make_unique<Load>(lookahead);
  };
  run_stage(settings,
            {.name = "load",
             .topics = {topics::telemetry, topics::dlq, topics::live},
             .make = make,
             .max_bytes = std::size_t{16} << 20,
             .max_messages = 100'000},
            stop);
}

}  // namespace waybill::cloud
