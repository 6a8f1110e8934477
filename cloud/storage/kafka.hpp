#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <stop_token>

#include "cloud/settings/settings.hpp"
#include "cloud/storage/kafka_message.hpp"

// librdkafka's clients. A constructor throws ConfigError for a bad setting, and does not wait for a
// broker. All else throws kafka::Error.
namespace waybill::cloud::kafka {

/// The largest record, with room to spare for the largest shipment.
inline constexpr std::size_t max_message_bytes = std::size_t{16} << 20;

/// Throws ConfigError for a setting that librdkafka does not know, or that would lose records.
void check_client_settings(const KafkaSettings& settings);

/// Writes in order, with `acks=all`. After an error, make another.
class Producer {
 public:
  /// A wait ends with an error once `stop` is requested.
  explicit Producer(const KafkaSettings& settings, std::stop_token stop = {});
  ~Producer();

  /// Queues a record, waiting for room. Throws std::length_error for one that is too large.
  void send(const Outgoing& record);
  /// Returns once Kafka has all that was given to `send`.
  void flush();

  struct Report {
    std::uint64_t ticket;
    bool delivered;
  };
  /// Queues a record if there is room, and then `reports` will name its ticket, which is not zero.
  /// It never waits or throws, and is safe on any thread.
  bool offer(const Outgoing& record, std::uint64_t ticket);
  /// Waits up to `wait` for the first report.
  std::vector<Report> reports(Duration wait);

  struct State;

 private:
  std::shared_ptr<State> state_;
};

using Positions = std::map<Partition, Offset>;

/// A member of a group, whose offsets are kept elsewhere. For one thread.
class Consumer {
 public:
  /// Says where to read each partition from. It is called inside `poll`, which throws what it does,
  /// at each change of assignment; with no partitions when they are taken away.
  using Assign = std::function<Positions(const std::vector<Partition>&)>;

  Consumer(const KafkaSettings& settings, const std::string& group,
           const std::vector<std::string>& topics, Assign assign);
  /// Reads every partition from its first record at or after `since`, and does not join `group`.
  /// It waits for a broker to say where that is.
  Consumer(const KafkaSettings& settings, const std::string& group,
           const std::vector<std::string>& topics, Time since);
  ~Consumer();

  /// Throws if a position is no longer in its partition.
  std::optional<Message> poll(Duration wait);
  /// Whether the group has given it a share, even an empty one, that it still has.
  bool is_member() const;
  /// For lag tools only: it does not wait, and may fail unseen.
  void publish_positions(const Positions& positions);

  Extent extent(const Partition& partition);
  /// The end of a partition as of the last fetch, without asking.
  std::optional<Offset> known_end(const Partition& partition);

  struct State;

 private:
  std::shared_ptr<State> state_;
};

using TopicConfig = std::map<std::string, std::string>;

struct Cluster {
  struct Topic {
    int partitions = 0;
    int replicas = 0;
    bool has_leaders = true;
  };
  int brokers = 0;
  std::map<std::string, Topic> topics;
};

class Admin {
 public:
  /// Each call waits up to `timeout`.
  explicit Admin(const KafkaSettings& settings, Duration timeout = std::chrono::seconds(10));
  ~Admin();

  Cluster describe();
  Extent extent(const Partition& partition);
  /// Does nothing if the topic exists.
  void create_topic(const std::string& topic, int partitions, int replicas,
                    const TopicConfig& config);
  void grow_topic(const std::string& topic, int partitions);

  struct Configuration {
    TopicConfig effective;
    TopicConfig own;  ///< What is set on the topic itself.
  };
  Configuration configuration(const std::string& topic);
  /// Replaces all that is set on the topic itself.
  void configure(const std::string& topic, const TopicConfig& own);

  struct State;

 private:
  std::shared_ptr<State> state_;
};

}  // namespace waybill::cloud::kafka
