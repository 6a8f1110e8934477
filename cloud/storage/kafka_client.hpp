#pragma once

#include <librdkafka/rdkafka.h>

#include <memory>

#include "cloud/storage/kafka.hpp"

// What the producer, the consumer and the admin client share. Only their files include this.
namespace waybill::cloud::kafka {

/// Owns one of librdkafka's objects.
template <class T, void (*destroy)(T*)>
struct Destroyer {
  void operator()(T* object) const { destroy(object); }
};
template <class T, void (*destroy)(T*)>
using Owned = std::unique_ptr<T, Destroyer<T, destroy>>;

using Conf = Owned<rd_kafka_conf_t, rd_kafka_conf_destroy>;
using Client = Owned<rd_kafka_t, rd_kafka_destroy>;

/// Our defaults, the user's settings over them, and the settings that delivery depends on.
Conf make_conf(const KafkaSettings& settings);
void set(const Conf& conf, const std::string& name, const std::string& value);
Client make_client(rd_kafka_type_t type, Conf conf);

/// Throws `Kafka: cannot <action>: <reason>` unless `code` is success.
void check(rd_kafka_resp_err_t code, std::string_view action);

Cluster query_cluster(rd_kafka_t* client, Duration timeout);
Extent query_extent(rd_kafka_t* client, const Partition& partition, Duration timeout);

inline int milliseconds(Duration wait) {
  return static_cast<int>(wait.count());
}

}  // namespace waybill::cloud::kafka
