#include <array>
#include <span>

#include "cloud/storage/kafka_client.hpp"

namespace waybill::cloud::kafka {
namespace {

using Event = Owned<rd_kafka_event_t, rd_kafka_event_destroy>;
using Resource = Owned<rd_kafka_ConfigResource_t, rd_kafka_ConfigResource_destroy>;

Resource topic_resource(const std::string& topic) {
  return Resource(rd_kafka_ConfigResource_new(RD_KAFKA_RESOURCE_TOPIC, topic.c_str()));
}

/// Prefers the broker's own words, which say what to change.
void check_reply(rd_kafka_resp_err_t code, const char* reason, const std::string& action) {
  if (code != RD_KAFKA_RESP_ERR_NO_ERROR && reason != nullptr) {
    throw Error("Kafka: cannot " + action + ": " + reason);
  }
  check(code, action);
}

void check_reply(const rd_kafka_topic_result_t* result, const std::string& action) {
  const rd_kafka_resp_err_t code = rd_kafka_topic_result_error(result);
  if (code == RD_KAFKA_RESP_ERR_TOPIC_ALREADY_EXISTS) return;
  check_reply(code, rd_kafka_topic_result_error_string(result), action);
}

void check_reply(const rd_kafka_ConfigResource_t* resource, const std::string& action) {
  check_reply(rd_kafka_ConfigResource_error(resource),
              rd_kafka_ConfigResource_error_string(resource), action);
}

}  // namespace

struct Admin::State {
  Duration timeout;
  Client client;

  /// Sends one of librdkafka's admin requests about one thing, and waits for the answer.
  template <class Request, class Subject>
  Event call(Request request, Subject* subject, const std::string& action) const {
    const Owned<rd_kafka_queue_t, rd_kafka_queue_destroy> queue(rd_kafka_queue_new(client.get()));
    const Owned<rd_kafka_AdminOptions_t, rd_kafka_AdminOptions_destroy> options(
        rd_kafka_AdminOptions_new(client.get(), RD_KAFKA_ADMIN_OP_ANY));
    rd_kafka_AdminOptions_set_request_timeout(options.get(), milliseconds(timeout), nullptr, 0);
    request(client.get(), &subject, 1, options.get(), queue.get());
    Event answer(rd_kafka_queue_poll(queue.get(), /*timeout_ms=*/-1));
    check_reply(rd_kafka_event_error(answer.get()), rd_kafka_event_error_string(answer.get()),
                action);
    return answer;
  }
};

Admin::Admin(const KafkaSettings& settings, Duration timeout) : state_(std::make_shared<State>()) {
  Conf conf = make_conf(settings);
  set(conf, "enable.idempotence", "false");  // It writes nothing, so it needs no producer id.
  state_->timeout = timeout;
  state_->client = make_client(RD_KAFKA_PRODUCER, std::move(conf));
}

Admin::~Admin() = default;

Cluster Admin::describe() {
  return query_cluster(state_->client.get(), state_->timeout);
}

Extent Admin::extent(const Partition& partition) {
  return query_extent(state_->client.get(), partition, state_->timeout);
}

void Admin::create_topic(const std::string& topic, int partitions, int replicas,
                         const TopicConfig& config) {
  const std::string action = "create " + topic;
  std::array<char, 256> reason{};
  const Owned<rd_kafka_NewTopic_t, rd_kafka_NewTopic_destroy> wanted(
      rd_kafka_NewTopic_new(topic.c_str(), partitions, replicas, reason.data(), reason.size()));
  if (!wanted) check_reply(RD_KAFKA_RESP_ERR__INVALID_ARG, reason.data(), action);
  for (const auto& [name, value] : config) {
    check(rd_kafka_NewTopic_set_config(wanted.get(), name.c_str(), value.c_str()), action);
  }
  const Event answer = state_->call(rd_kafka_CreateTopics, wanted.get(), action);
  std::size_t count = 0;
  check_reply(*rd_kafka_CreateTopics_result_topics(answer.get(), &count), action);
}

void Admin::grow_topic(const std::string& topic, int partitions) {
  const std::string action = "add partitions to " + topic;
  std::array<char, 256> reason{};
  const Owned<rd_kafka_NewPartitions_t, rd_kafka_NewPartitions_destroy> wanted(
      rd_kafka_NewPartitions_new(topic.c_str(), partitions, reason.data(), reason.size()));
  if (!wanted) check_reply(RD_KAFKA_RESP_ERR__INVALID_ARG, reason.data(), action);
  const Event answer = state_->call(rd_kafka_CreatePartitions, wanted.get(), action);
  std::size_t count = 0;
  check_reply(*rd_kafka_CreatePartitions_result_topics(answer.get(), &count), action);
}

Admin::Configuration Admin::configuration(const std::string& topic) {
  const std::string action = "read the settings of " + topic;
  const Event answer = state_->call(rd_kafka_DescribeConfigs, topic_resource(topic).get(), action);
  std::size_t count = 0;
  const auto* resource = *rd_kafka_DescribeConfigs_result_resources(answer.get(), &count);
  check_reply(resource, action);

  Configuration configuration;
  const auto* entries = rd_kafka_ConfigResource_configs(resource, &count);
  for (const rd_kafka_ConfigEntry_t* entry : std::span(entries, count)) {
    const char* name = rd_kafka_ConfigEntry_name(entry);
    const char* value = rd_kafka_ConfigEntry_value(entry);
    if (value == nullptr) continue;
    configuration.effective[name] = value;
    if (rd_kafka_ConfigEntry_source(entry) == RD_KAFKA_CONFIG_SOURCE_DYNAMIC_TOPIC_CONFIG) {
      configuration.own[name] = value;
    }
  }
  return configuration;
}

void Admin::configure(const std::string& topic, const TopicConfig& own) {
  const std::string action = "change the settings of " + topic;
  const Resource resource = topic_resource(topic);
  for (const auto& [name, value] : own) {
    check(rd_kafka_ConfigResource_set_config(resource.get(), name.c_str(), value.c_str()), action);
  }
  const Event answer = state_->call(rd_kafka_AlterConfigs, resource.get(), action);
  std::size_t count = 0;
  check_reply(*rd_kafka_AlterConfigs_result_resources(answer.get(), &count), action);
}

}  // namespace waybill::cloud::kafka
