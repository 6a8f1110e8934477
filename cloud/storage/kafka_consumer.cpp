#include <future>
#include <span>
#include <thread>

#include "cloud/storage/kafka_client.hpp"

namespace waybill::cloud::kafka {
namespace {

using namespace std::chrono_literals;
using PartitionList = Owned<rd_kafka_topic_partition_list_t, rd_kafka_topic_partition_list_destroy>;

PartitionList to_list(const Positions& positions) {
  PartitionList list(rd_kafka_topic_partition_list_new(static_cast<int>(positions.size())));
  for (const auto& [partition, offset] : positions) {
    rd_kafka_topic_partition_list_add(list.get(), partition.topic.c_str(), partition.index)
        ->offset = offset;
  }
  return list;
}

std::string copy_of(const void* bytes, std::size_t size) {
  return bytes == nullptr ? std::string() : std::string(static_cast<const char*>(bytes), size);
}

Message copy_of(const rd_kafka_message_t& from) {
  Message message{.partition = {rd_kafka_topic_name(from.rkt), from.partition},
                  .offset = from.offset,
                  .timestamp = from_unix_ms(rd_kafka_message_timestamp(&from, nullptr)),
                  .key = copy_of(from.key, from.key_len),
                  .value = copy_of(from.payload, from.len)};
  rd_kafka_headers_t* headers = nullptr;
  if (rd_kafka_message_headers(&from, &headers) != RD_KAFKA_RESP_ERR_NO_ERROR) return message;
  message.headers.resize(rd_kafka_header_cnt(headers));
  for (std::size_t i = 0; i < message.headers.size(); ++i) {
    const char* name = nullptr;
    const void* value = nullptr;
    std::size_t size = 0;
    rd_kafka_header_get_all(headers, i, &name, &value, &size);
    message.headers[i] = {name, copy_of(value, size)};
  }
  return message;
}

}  // namespace

struct Consumer::State {
  Assign assign;
  bool is_member = false;
  std::exception_ptr failure;  ///< From `assign`, on its way round librdkafka's C frames.
  Client client;

  static void on_rebalance(rd_kafka_t* client, rd_kafka_resp_err_t event,
                           rd_kafka_topic_partition_list_t* list, void* opaque) {
    auto& state = *static_cast<State*>(opaque);
    state.is_member = event == RD_KAFKA_RESP_ERR__ASSIGN_PARTITIONS;
    std::vector<Partition> partitions;
    for (int i = 0; state.is_member && i < list->cnt; ++i) {
      partitions.push_back({list->elems[i].topic, list->elems[i].partition});
    }
    Positions positions;
    try {
      if (state.assign) positions = state.assign(partitions);
    } catch (...) {
      state.failure = std::current_exception();
    }
    rd_kafka_assign(client, state.is_member ? to_list(positions).get() : nullptr);
  }
};

Consumer::Consumer(const KafkaSettings& settings, const std::string& group,
                   const std::vector<std::string>& topics, Assign assign)
    : state_(std::make_shared<State>()) {
  state_->assign = std::move(assign);
  Conf conf = make_conf(settings);
  set(conf, "group.id", group);
  // Rejoining waits for earlier requests, and one that a dying broker took is a minute by default.
  if (!settings.client.contains("socket.timeout.ms")) set(conf, "socket.timeout.ms", "10000");
  rd_kafka_conf_set_opaque(conf.get(), state_.get());
  rd_kafka_conf_set_rebalance_cb(conf.get(), State::on_rebalance);
  state_->client = make_client(RD_KAFKA_CONSUMER, std::move(conf));
  rd_kafka_poll_set_consumer(state_->client.get());

  Positions wanted;
  for (const std::string& topic : topics) {
    wanted[{topic, RD_KAFKA_PARTITION_UA}] = RD_KAFKA_OFFSET_INVALID;
  }
  check(rd_kafka_subscribe(state_->client.get(), to_list(wanted).get()), "subscribe");
}

Consumer::Consumer(const KafkaSettings& settings, const std::string& group,
                   const std::vector<std::string>& topics, Time since)
    : state_(std::make_shared<State>()) {
  Conf conf = make_conf(settings);
  set(conf, "group.id", group);  // librdkafka assigns nothing without one.
  state_->client = make_client(RD_KAFKA_CONSUMER, std::move(conf));
  rd_kafka_t* client = state_->client.get();
  rd_kafka_poll_set_consumer(client);

  Cluster cluster = query_cluster(client, 2s);
  Positions times;
  for (const std::string& topic : topics) {
    for (int index = 0; index < cluster.topics[topic].partitions; ++index) {
      times[{topic, index}] = unix_ms(since);
    }
  }
  const PartitionList starts = to_list(times);
  check(rd_kafka_offsets_for_times(client, starts.get(), milliseconds(2s)), "find recent records");
  for (const auto& start : std::span(starts->elems, starts->cnt)) {
    check(start.err, "find recent records");
  }
  check(rd_kafka_assign(client, starts.get()), "read");
}

// Leaving the group lets a successor start at once, but can hang while Kafka is away.
Consumer::~Consumer() {
  state_->assign = nullptr;
  std::packaged_task<void()> close([state = std::move(state_)] {
    rd_kafka_consumer_close(state->client.get());
    state->client.reset();
  });
  const std::future<void> closed = close.get_future();
  std::thread(std::move(close)).detach();
  closed.wait_for(2s);
}

std::optional<Message> Consumer::poll(Duration wait) {
  const Owned<rd_kafka_message_t, rd_kafka_message_destroy> message(
      rd_kafka_consumer_poll(state_->client.get(), milliseconds(wait)));
  if (state_->failure) std::rethrow_exception(std::exchange(state_->failure, nullptr));
  if (!message) return std::nullopt;
  check(message->err, "read");
  return copy_of(*message);
}

bool Consumer::is_member() const {
  return state_->is_member;
}

void Consumer::publish_positions(const Positions& positions) {
  rd_kafka_commit(state_->client.get(), to_list(positions).get(), /*async=*/1);
}

Extent Consumer::extent(const Partition& partition) {
  return query_extent(state_->client.get(), partition, 5s);
}

std::optional<Offset> Consumer::known_end(const Partition& partition) {
  Extent extent{.end = -1};
  rd_kafka_get_watermark_offsets(state_->client.get(), partition.topic.c_str(), partition.index,
                                 &extent.first, &extent.end);
  return extent.end >= 0 ? std::optional(extent.end) : std::nullopt;
}

}  // namespace waybill::cloud::kafka
