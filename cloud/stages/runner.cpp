#include "cloud/stages/runner.hpp"

#include <algorithm>
#include <chrono>
#include <thread>

#include "cloud/load/dead_letter_store.hpp"
#include "cloud/stages/offsets.hpp"
#include "cloud/stages/stages.hpp"
#include "cloud/storage/migrations.hpp"
#include "cloud/storage/topics.hpp"
#include "shared/model/text.hpp"
#include "shared/runtime/backoff.hpp"
#include "shared/runtime/log.hpp"
#include "shared/runtime/metrics.hpp"
#include "shared/runtime/system.hpp"

namespace waybill::cloud {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr Duration idle_wait = 200ms;
/// A turn costs Postgres and Kafka a millisecond or two, however little it holds.
constexpr Duration least_turn_period = 15ms;
constexpr Duration last_wait = 300ms;
constexpr Duration longest_finish = 2s;
constexpr Duration tick_period = 1s;
constexpr Duration longest_rebalance = 10s;

struct StageMetrics {
  explicit StageMetrics(const metrics::Labels& stage)
      : messages("waybill_stage_messages_total", "Kafka records processed", stage),
        bytes("waybill_stage_bytes_total", "Bytes of Kafka records processed", stage),
        set_aside("waybill_stage_set_aside_total", "Kafka records that could not be used", stage),
        restarts("waybill_stage_restarts_total", "Failures that made the worker rejoin", stage),
        turns("waybill_stage_turn_seconds", "How long a transaction took", stage),
        delay("waybill_stage_delay_seconds", "From Kafka to commit, for a turn's oldest", stage) {}

  metrics::Counter messages;
  metrics::Counter bytes;
  metrics::Counter set_aside;
  metrics::Counter restarts;
  metrics::Delays turns;
  metrics::Delays delay;
};

/// One connection and one membership of the group. Any failure ends both, and the next worker
/// starts from what was committed.
class Worker {
 public:
  Worker(const Settings& settings, const StagePlan& plan, const StageMetrics& metrics,
         Duration probation)
      : plan_(plan),
        metrics_(metrics),
        proven_at_(Clock::now() + probation),
        db_(open_database(settings.postgres_url)),
        offsets_(db_, plan.name),
        consumer_(settings.kafka, "waybill." + plan.name, plan.topics,
                  [this](const auto& partitions) { return reassign(partitions); }) {
    // A commit that a crash of Postgres undoes takes its offsets with it, and is done again.
    // A worker that freezes must not keep its successor from the rows that it has locked.
    db_.script("SET synchronous_commit = off; SET idle_in_transaction_session_timeout = '45s'");
    // Postgres's usual compression takes half of its time for a reading with many extra signals.
    db_.script(R"(SELECT set_config(name, 'lz4', false) FROM pg_settings
                  WHERE name = 'default_toast_compression' AND 'lz4' = ANY (enumvals))");
  }

  /// Waits a little for messages, and does what is due. Returns whether it took a turn.
  bool step() {
    std::this_thread::sleep_until(rested_at_);
    gather(idle_wait);
    const auto now = Clock::now();
    const bool turn_is_due = !waiting_.empty() && (is_full() || now >= turn_due_ || is_awaited());
    const bool tick_is_due = !offsets_.empty() && now >= tick_due_;
    if (turn_is_due) take_turn();
    if (tick_is_due) tick();

    if (consumer_.is_member()) {
      last_member_ = now;
      if (turn_is_due || now >= proven_at_) report_health(plan_.name, std::nullopt);
    } else if (now - last_member_ > longest_rebalance) {
      report_health(plan_.name, "Kafka has not let this worker join its group");
    }
    return turn_is_due;
  }

  /// Takes up what a lingering turn holds, and what is about to join it.
  void finish() {
    if (plan_.linger == Duration::zero() || offsets_.empty()) return;
    const auto deadline = Clock::now() + longest_finish;
    for (bool is_growing = true; is_growing && Clock::now() < deadline;) {
      const std::size_t before = waiting_.size();
      gather(last_wait);
      is_growing = waiting_.size() > before;
      if (is_full()) take_turn();
    }
    if (!waiting_.empty()) take_turn();
    if (!offsets_.empty()) tick();
  }

 private:
  bool is_awaited() const { return stage_ && stage_->is_awaited(); }

  kafka::Positions reassign(const std::vector<kafka::Partition>& partitions) {
    stage_.reset();
    clear_waiting();
    return offsets_.claim(partitions, consumer_);
  }

  void clear_waiting() {
    waiting_.clear();
    waiting_bytes_ = 0;
  }

  bool is_full() const {
    return waiting_.size() >= plan_.max_messages || waiting_bytes_ >= plan_.max_bytes;
  }

  // A turn takes what came during the last one, so turns are small when idle and large under load.
  void gather(Duration wait) {
    for (; !is_full(); wait = 0ms) {
      auto message = consumer_.poll(wait);
      if (!message) return;
      if (!offsets_.is_new(*message)) continue;
      if (waiting_.empty()) turn_due_ = Clock::now() + plan_.linger;
      waiting_bytes_ += message->value.size();
      waiting_.push_back(std::move(*message));
    }
  }

  Stage& stage() {
    if (!stage_) stage_ = plan_.make();
    return *stage_;
  }

  void take_turn() {
    const auto start = Clock::now();
    if (!is_full()) rested_at_ = start + least_turn_period;
    if (attempt(waiting_)) isolate(waiting_);
    metrics_.turns.observe(std::chrono::duration<double>(Clock::now() - start).count());
    const Time oldest =
        std::ranges::min_element(waiting_, {}, &kafka::Message::timestamp)->timestamp;
    metrics_.delay.observe(std::chrono::duration<double>(wall_clock() - oldest).count());
    metrics_.messages.add(static_cast<double>(waiting_.size()));
    metrics_.bytes.add(static_cast<double>(waiting_bytes_));
    clear_waiting();
  }

  /// Commits the messages, or says what was wrong with them.
  std::optional<std::string> attempt(std::span<const kafka::Message> messages) {
    Stage& work = stage();
    pg::Transaction transaction(db_);
    std::vector<DeadLetterRow> letters;
    const auto blame = [&](const std::exception& error) {
      stage_.reset();
      return quoted(error.what(), 500);
    };
    try {
      work.process({db_, messages, [&](const kafka::Message& message, const std::string& reason) {
                      letters.push_back(letter_for(message, reason));
                    }});
    } catch (const pg::Error& error) {
      if (!error.is_bad_data()) throw;
      return blame(error);
    } catch (const std::runtime_error&) {
      throw;
    } catch (const std::exception& error) {
      return blame(error);
    }
    commit(transaction, messages, letters);
    return std::nullopt;
  }

  /// Halves messages that failed together, until those at fault stand alone.
  void isolate(std::span<const kafka::Message> messages) {
    if (messages.size() > 1) {
      const std::size_t half = messages.size() / 2;
      for (const auto part : {messages.first(half), messages.subspan(half)}) {
        if (attempt(part)) isolate(part);
      }
    } else if (const auto reason = attempt(messages)) {  // Again: the stage's cache may have erred.
      pg::Transaction transaction(db_);
      commit(transaction, messages,
             {letter_for(messages[0], "the stage " + plan_.name + " failed on it: " + *reason)});
    }
  }

  void commit(pg::Transaction& transaction, std::span<const kafka::Message> messages,
              const std::vector<DeadLetterRow>& letters) {
    store_dead_letters(db_, letters);
    offsets_.advance(messages);  // Last, so that a successor's claim never waits for a whole turn.
    transaction.commit();
    if (letters.empty()) return;
    metrics_.set_aside.add(static_cast<double>(letters.size()));
    log::warn("{}: set aside {} of {} records: {}", plan_.name, letters.size(), messages.size(),
              letters.front().letter.reason);
  }

  void tick() {
    tick_due_ = Clock::now() + tick_period;
    pg::Transaction transaction(db_);
    stage().tick(db_);
    offsets_.check_in(consumer_);
    transaction.commit();
  }

  const StagePlan& plan_;
  const StageMetrics& metrics_;
  Clock::time_point proven_at_;
  pg::Connection db_;
  Offsets offsets_;
  kafka::Consumer consumer_;
  std::unique_ptr<Stage> stage_;
  std::vector<kafka::Message> waiting_;
  std::size_t waiting_bytes_ = 0;
  Clock::time_point turn_due_;
  Clock::time_point rested_at_;
  Clock::time_point tick_due_;
  Clock::time_point last_member_ = Clock::now();
};

}  // namespace

void run_stage(const Settings& settings, const StagePlan& plan, std::stop_token stop) {
  const StageMetrics metrics(metrics::Labels{{"stage", plan.name}});
  report_health(plan.name, starting);
  Backoff backoff(200ms, 3s);
  Duration probation = 0s;
  do {
    try {
      Worker worker(settings, plan, metrics, probation);
      while (!stop.stop_requested()) {
        if (worker.step()) backoff.reset();
      }
      worker.finish();
    } catch (const ConfigError&) {
      throw;
    } catch (const std::exception& error) {
      if (stop.stop_requested()) return;
      metrics.restarts.add();
      probation = 2s;  // A turn that fails each time must not look healthy between its tries.
      report_health(plan.name, error.what());
    }
  } while (pause(backoff.next(random_id()), stop));
}

}  // namespace waybill::cloud
