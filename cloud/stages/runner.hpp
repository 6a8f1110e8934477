#pragma once

#include <functional>
#include <memory>
#include <span>
#include <stop_token>

#include "cloud/settings/settings.hpp"
#include "cloud/storage/kafka_message.hpp"
#include "cloud/storage/postgres.hpp"

namespace waybill::cloud {

/// The work of one turn. `db` is in a transaction, which the runner commits with the offsets.
struct Turn {
  pg::Connection& db;
  std::span<const kafka::Message> messages;  ///< Never empty; in order within each partition.
  /// Makes a dead letter of a message that cannot be used, in the same transaction.
  std::function<void(const kafka::Message&, const std::string& reason)> set_aside;
};

/// The work of a consumer group. The runner destroys it after a failed turn and at each rebalance,
/// and makes another, so its members may cache whatever its own transactions wrote.
class Stage {
 public:
  virtual ~Stage() = default;

  /// After a std::runtime_error the same messages come again, for as long as it takes. Any other
  /// exception, or a pg::Error for bad data, blames the messages: the runner narrows them down, and
  /// sets aside each one that fails alone.
  virtual void process(const Turn& turn) = 0;

  /// Called about once a second, in a transaction of its own, while the stage has partitions.
  virtual void tick(pg::Connection& /*db*/) {}

  /// Whether someone is waiting, so that the next turn should not linger.
  virtual bool is_awaited() const { return false; }
};

struct StagePlan {
  std::string name;  ///< The consumer group is `waybill.<name>`.
  std::vector<std::string> topics;
  std::function<std::unique_ptr<Stage>()> make;
  // A turn takes all that has arrived, up to these limits.
  std::size_t max_bytes = std::size_t{8} << 20;
  std::size_t max_messages = 50'000;
  /// How long a turn that is not full waits for more, from its first message. A worker that is
  /// stopped takes that turn before it goes.
  Duration linger{0};
};

/// Runs a stage until `stop`. Rows, state and offsets commit together, and only while this worker
/// owns the partitions. It throws only ConfigError.
void run_stage(const Settings& settings, const StagePlan& plan, std::stop_token stop);

}  // namespace waybill::cloud
