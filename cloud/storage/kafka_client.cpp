#include "cloud/storage/kafka_client.hpp"

#include <array>
#include <cstring>
#include <span>

#include "shared/runtime/log.hpp"

namespace waybill::cloud::kafka {
namespace {

using Setting = std::pair<const char*, const char*>;

constexpr Setting defaults[] = {
    {"client.id", "waybill"},
    {"socket.nagle.disable", "true"},
    {"reconnect.backoff.max.ms", "1000"},
    {"topic.metadata.refresh.interval.ms", "5000"},  // New partitions are soon read.
    {"log.connection.close", "false"},
    {"compression.type", "lz4"},
    {"queue.buffering.max.kbytes", "131072"},
    {"queue.buffering.max.messages", "500000"},
    {"batch.num.messages", "100000"},
    // Only one batch of a partition is in flight, and the client spins while a full one waits.
    {"batch.size", "8388608"},
    // The least that brokers allow by default. It is how long a killed worker's partitions wait.
    {"session.timeout.ms", "6000"},
    {"heartbeat.interval.ms", "500"},
    // A full queue pauses fetching for a second, so it must hold more than a second's work.
    {"queued.min.messages", "500000"},
    {"queued.max.messages.kbytes", "65536"},
    {"max.partition.fetch.bytes", "4194304"},
    {"fetch.error.backoff.ms", "100"},
};

constexpr Setting required[] = {
    {"acks", "all"},
    {"enable.idempotence", "true"},
    {"retries", "2147483647"},
    {"message.timeout.ms", "0"},  // Giving up on one record would let the next overtake it.
    {"delivery.report.only.error", "false"},
    {"partitioner", "murmur2_random"},
    {"message.max.bytes", "16777216"},
    {"enable.auto.commit", "false"},
    {"enable.auto.offset.store", "false"},
    {"auto.offset.reset", "error"},
    {"enable.partition.eof", "false"},
    {"partition.assignment.strategy", "roundrobin"},
    {"allow.auto.create.topics", "false"},
};
static_assert(max_message_bytes == 16'777'216);

std::string get(const Conf& conf, const char* name) {
  std::array<char, 256> value{};
  std::size_t size = value.size();
  rd_kafka_conf_get(conf.get(), name, value.data(), &size);
  return value.data();
}

void write_log(const rd_kafka_t* /*client*/, int level, const char* facility, const char* message) {
  constexpr int syslog_error = 3;
  // One set of settings serves both kinds of client, and each would warn of the other's.
  if (std::string_view(facility) == "CONFWARN") return;
  if (level <= syslog_error) {
    constexpr int first_with_sound_scram = 0x02060100;
    const bool may_be_our_scram = rd_kafka_version() < first_with_sound_scram &&
                                  std::strstr(message, "mechanism SCRAM") != nullptr;
    log::warn("Kafka: {}{}", message,
              may_be_our_scram ? ". Kafka 4 refuses SCRAM from a librdkafka older than 2.6.1, as "
                                 "this one is: install a newer one, or use PLAIN over TLS"
                               : "");
  } else {
    log::debug("Kafka: {}", message);
  }
}

}  // namespace

void set(const Conf& conf, const std::string& name, const std::string& value) {
  std::array<char, 512> reason{};
  if (rd_kafka_conf_set(conf.get(), name.c_str(), value.c_str(), reason.data(), reason.size()) !=
      RD_KAFKA_CONF_OK) {
    throw ConfigError(reason.data());
  }
}

Conf make_conf(const KafkaSettings& settings) {
  Conf conf(rd_kafka_conf_new());
  for (const auto& [name, value] : defaults) set(conf, name, value);
  for (const auto& [name, value] : required) set(conf, name, value);

  // Comparing what librdkafka makes of them catches every alias of a name or a value.
  const Conf ours(rd_kafka_conf_dup(conf.get()));
  for (const auto& [name, value] : settings.client) set(conf, name, value);
  for (const auto& [name, value] : required) {
    if (get(conf, name) != get(ours, name)) {
      throw ConfigError(fmt::format("{} must stay {}: delivery depends on it", name, value));
    }
  }
  for (const char* name : {"group.id", "transactional.id", "bootstrap.servers"}) {
    if (!get(conf, name).empty()) throw ConfigError(fmt::format("{} cannot be set here", name));
  }

  set(conf, "bootstrap.servers", settings.brokers);
  rd_kafka_conf_set_log_cb(conf.get(), write_log);
  rd_kafka_conf_set_error_cb(conf.get(), [](rd_kafka_t*, int, const char* reason, void*) {
    log::debug("Kafka: {}", reason);
  });
  return conf;
}

void check_client_settings(const KafkaSettings& settings) {
  make_conf(settings);
}

Client make_client(rd_kafka_type_t type, Conf conf) {
  std::array<char, 512> reason{};
  rd_kafka_conf_t* given = conf.release();
  Client client(rd_kafka_new(type, given, reason.data(), reason.size()));
  if (!client) {
    conf.reset(given);  // librdkafka takes it only on success.
    throw ConfigError(std::string("[kafka.client]: ") + reason.data());
  }
  return client;
}

void check(rd_kafka_resp_err_t code, std::string_view action) {
  if (code == RD_KAFKA_RESP_ERR_NO_ERROR) return;
  const bool no_topic = code == RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART ||
                        code == RD_KAFKA_RESP_ERR__UNKNOWN_TOPIC ||
                        code == RD_KAFKA_RESP_ERR__UNKNOWN_PARTITION;
  throw Error(fmt::format("Kafka: cannot {}: {}{}", action, rd_kafka_err2str(code),
                          no_topic ? " (has `waybill setup` been run?)" : ""));
}

Cluster query_cluster(rd_kafka_t* client, Duration timeout) {
  const rd_kafka_metadata_t* answer = nullptr;
  check(rd_kafka_metadata(client, /*all_topics=*/1, nullptr, &answer, milliseconds(timeout)),
        "reach a broker");
  const Owned<const rd_kafka_metadata_t, rd_kafka_metadata_destroy> metadata(answer);

  Cluster cluster{.brokers = metadata->broker_cnt};
  for (const auto& topic : std::span(metadata->topics, metadata->topic_cnt)) {
    Cluster::Topic& described = cluster.topics[topic.topic];
    described.partitions = topic.partition_cnt;
    for (const auto& partition : std::span(topic.partitions, topic.partition_cnt)) {
      if (described.replicas == 0 || partition.replica_cnt < described.replicas) {
        described.replicas = partition.replica_cnt;
      }
      if (partition.leader < 0) described.has_leaders = false;
    }
  }
  return cluster;
}

Extent query_extent(rd_kafka_t* client, const Partition& partition, Duration timeout) {
  Extent extent;
  check(rd_kafka_query_watermark_offsets(client, partition.topic.c_str(), partition.index,
                                         &extent.first, &extent.end, milliseconds(timeout)),
        "read the offsets of " + partition.topic);
  return extent;
}

}  // namespace waybill::cloud::kafka
