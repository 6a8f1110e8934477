#include <chrono>

#include "cloud/storage/kafka_client.hpp"
#include "cloud/storage/topics.hpp"

namespace waybill::cloud::kafka {
namespace {

using namespace std::chrono_literals;

constexpr Duration patience = 30s;
constexpr Duration wait_step = 100ms;

}  // namespace

struct Producer::State {
  std::stop_token stop;
  std::vector<Report> reports;
  rd_kafka_resp_err_t first_failure = RD_KAFKA_RESP_ERR_NO_ERROR;
  Client client;
  std::vector<Owned<rd_kafka_topic_t, rd_kafka_topic_destroy>> known_topics;

  static void on_report(rd_kafka_t* /*client*/, const rd_kafka_message_t* message, void* opaque) {
    auto& state = *static_cast<State*>(opaque);
    if (const auto ticket = reinterpret_cast<std::uintptr_t>(message->_private); ticket != 0) {
      state.reports.push_back({ticket, message->err == RD_KAFKA_RESP_ERR_NO_ERROR});
    } else if (state.first_failure == RD_KAFKA_RESP_ERR_NO_ERROR) {
      state.first_failure = message->err;
    }
  }

  rd_kafka_resp_err_t produce(const Outgoing& record, std::uint64_t ticket) const {
    Owned<rd_kafka_headers_t, rd_kafka_headers_destroy> headers(
        rd_kafka_headers_new(record.headers.size()));
    for (const auto& [name, value] : record.headers) {
      rd_kafka_header_add(headers.get(), name.data(), std::ssize(name), value.data(),
                          std::ssize(value));
    }
    rd_kafka_headers_t* given = headers.release();
    const rd_kafka_resp_err_t code = rd_kafka_producev(
        client.get(), RD_KAFKA_V_TOPIC(record.topic), RD_KAFKA_V_MSGFLAGS(RD_KAFKA_MSG_F_COPY),
        RD_KAFKA_V_KEY(record.key.data(), record.key.size()),
        RD_KAFKA_V_VALUE(const_cast<char*>(record.value.data()), record.value.size()),
        RD_KAFKA_V_HEADERS(given),
        // NOLINTNEXTLINE(performance-no-int-to-ptr): librdkafka only hands it back.
        RD_KAFKA_V_OPAQUE(reinterpret_cast<void*>(ticket)), RD_KAFKA_V_END);
    if (code != RD_KAFKA_RESP_ERR_NO_ERROR) headers.reset(given);  // Taken only on success.
    return code;
  }

  void throw_if_failed() const {
    if (first_failure == RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE) {
      throw Error("Kafka: a topic's max.message.bytes is too small; run `waybill setup`");
    }
    check(first_failure, "write");
    check(rd_kafka_fatal_error(client.get(), nullptr, 0), "write");
  }

  /// Repeats `done`, which waits a little, until it is true.
  template <class Done>
  void wait_until(Done done) const {
    const auto deadline = std::chrono::steady_clock::now() + patience;
    while (!done()) {
      throw_if_failed();
      if (stop.stop_requested() || std::chrono::steady_clock::now() > deadline) {
        check(RD_KAFKA_RESP_ERR__TIMED_OUT, "write");
      }
    }
  }
};

Producer::Producer(const KafkaSettings& settings, std::stop_token stop)
    : state_(std::make_shared<State>()) {
  state_->stop = std::move(stop);
  Conf conf = make_conf(settings);
  rd_kafka_conf_set_opaque(conf.get(), state_.get());
  rd_kafka_conf_set_dr_msg_cb(conf.get(), State::on_report);
  state_->client = make_client(RD_KAFKA_PRODUCER, std::move(conf));
  // A topic that is first named in a write is looked up only at the client's next scan, up to a
  // second later. In that time a backlog would overtake its latest values.
  for (const char* topic : topics::all) {
    state_->known_topics.emplace_back(rd_kafka_topic_new(state_->client.get(), topic, nullptr));
  }
}

Producer::~Producer() {
  rd_kafka_purge(state_->client.get(), RD_KAFKA_PURGE_F_QUEUE | RD_KAFKA_PURGE_F_INFLIGHT);
  rd_kafka_poll(state_->client.get(), 0);
}

void Producer::send(const Outgoing& record) {
  state_->wait_until([&] {
    const rd_kafka_resp_err_t code = state_->produce(record, 0);
    if (code == RD_KAFKA_RESP_ERR__QUEUE_FULL) {
      rd_kafka_poll(state_->client.get(), milliseconds(wait_step));
      return false;
    }
    if (code == RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE) {
      throw std::length_error(std::string("a record is too large for ") + record.topic);
    }
    check(code, "write");
    return true;
  });
}

void Producer::flush() {
  state_->wait_until([&] {
    return rd_kafka_flush(state_->client.get(), milliseconds(wait_step)) ==
           RD_KAFKA_RESP_ERR_NO_ERROR;
  });
  state_->throw_if_failed();
}

bool Producer::offer(const Outgoing& record, std::uint64_t ticket) {
  return state_->produce(record, ticket) == RD_KAFKA_RESP_ERR_NO_ERROR;
}

std::vector<Producer::Report> Producer::reports(Duration wait) {
  rd_kafka_poll(state_->client.get(), milliseconds(wait));
  state_->throw_if_failed();
  return std::exchange(state_->reports, {});
}

}  // namespace waybill::cloud::kafka
