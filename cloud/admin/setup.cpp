#include "cloud/admin/setup.hpp"

#include <algorithm>
#include <thread>

#include "cloud/detect/detection.hpp"
#include "cloud/enrolment/broker.hpp"
#include "cloud/graphql/reader_role.hpp"
#include "cloud/storage/kafka.hpp"
#include "cloud/storage/migrations.hpp"
#include "cloud/storage/topics.hpp"
#include "shared/runtime/log.hpp"

namespace waybill::cloud {
namespace {

using namespace std::chrono_literals;

kafka::TopicConfig wanted_config(std::string_view topic, int replicas, Duration retention) {
  const bool is_live = topic == topics::live;  // Its values are all in the shipments too.
  if (is_live) retention = std::min<Duration>(retention, 1h);
  kafka::TopicConfig config{
      {"cleanup.policy", "delete"},
      {"retention.ms", std::to_string(retention.count())},
      // Kafka deletes whole segments only.
      {"segment.ms", std::to_string(std::min<Duration>(retention, 24h).count())},
      // Retention counts from arrival, however old the data, whatever a writer's clock says.
      {"message.timestamp.type", "LogAppendTime"},
      {"max.message.bytes", std::to_string(kafka::max_message_bytes + (std::size_t{1} << 20))},
      {"unclean.leader.election.enable", "false"},
  };
  // Kafka acknowledges from memory: a record is safe once it has a second copy, or is flushed.
  config["min.insync.replicas"] = replicas > 1 ? "2" : "1";
  if (replicas == 1 && !is_live) config["flush.messages"] = "1";
  return config;
}

void update_topic(kafka::Admin& admin, const std::string& topic, const kafka::Cluster::Topic& found,
                  const KafkaSettings& settings) {
  if (found.replicas < settings.replication) {
    throw ConfigError(fmt::format(
        "{} has {} replicas, but [kafka] replication is {}; reassign its partitions first", topic,
        found.replicas, settings.replication));
  }
  const auto [effective, own] = admin.configuration(topic);
  if (const auto policy = effective.find("cleanup.policy");
      policy != effective.end() && policy->second != "delete") {
    throw ConfigError(fmt::format(
        "{} has cleanup.policy={}, which discards all but the last record of each key; set it to "
        "delete",
        topic, policy->second));
  }
  kafka::TopicConfig config = wanted_config(topic, found.replicas, settings.retention);
  if (const auto least = own.find("min.insync.replicas"); least != own.end()) {
    const int stricter = std::stoi(least->second);
    if (stricter > 2 && stricter <= found.replicas) config[least->first] = least->second;
  }
  config.insert(own.begin(), own.end());  // The operator's other settings stay.
  if (config != own) {
    admin.configure(topic, config);
    log::info("changed the settings of {}", topic);
  }
  if (found.partitions < settings.partitions) {
    admin.grow_topic(topic, settings.partitions);
    log::info("{} now has {} partitions", topic, settings.partitions);
  }
}

void wait_for_leaders(kafka::Admin& admin, int partitions) {
  const auto deadline = std::chrono::steady_clock::now() + 60s;
  for (;;) {
    kafka::Cluster cluster = admin.describe();
    const bool ready = std::ranges::all_of(topics::all, [&](const char* topic) {
      return cluster.topics[topic].partitions >= partitions && cluster.topics[topic].has_leaders;
    });
    if (ready) return;
    if (std::chrono::steady_clock::now() > deadline) {
      throw kafka::Error("Kafka: some partitions still have no leader after a minute");
    }
    std::this_thread::sleep_for(50ms);
  }
}

}  // namespace

void set_up_database(const Settings& settings) {
  pg::Connection db(settings.postgres_url);
  migrate(db);
  set_up_reader_role(db);
  db.execute("UPDATE freshness SET delayed_after = $1, stale_after = $2",
             {settings.freshness.delayed_after, settings.freshness.stale_after});
  publish_rules(db, settings.file);
}

void set_up_topics(const KafkaSettings& settings) {
  kafka::Admin admin(settings, 30s);
  const kafka::Cluster cluster = admin.describe();
  const int replicas =
      settings.replication > 0 ? settings.replication : std::min(cluster.brokers, 3);

  for (const char* topic : topics::all) {
    if (const auto found = cluster.topics.find(topic); found != cluster.topics.end()) {
      update_topic(admin, topic, found->second, settings);
      continue;
    }
    if (replicas > cluster.brokers) {
      throw ConfigError(fmt::format("[kafka] replication is {}, but the number of brokers is {}",
                                    replicas, cluster.brokers));
    }
    admin.create_topic(topic, settings.partitions, replicas,
                       wanted_config(topic, replicas, settings.retention));
    log::info("created {} (partitions: {}, replicas: {})", topic, settings.partitions, replicas);
  }
  wait_for_leaders(admin, settings.partitions);
}

void define_setup(Command program) {
  const Command setup = program.subcommand("setup", "Create the topics and apply the migrations");
  auto& partitions = setup.arguments<std::int64_t>();
  setup.option("--partitions", partitions, "Grow each topic to this many partitions");
  auto& print = setup.arguments<bool>();
  setup.flag("--print-mosquitto", print, "Only print Mosquitto's configuration and access list");
  action_with_settings(setup, [&partitions, &print](Settings settings) {
    if (print) {
      fmt::print("{}", describe_broker(settings));
      return 0;
    }
    if (partitions < 0 || partitions > max_partitions) {
      throw ConfigError(fmt::format("--partitions must be from 1 to {}", max_partitions));
    }
    if (partitions > 0) settings.kafka.partitions = static_cast<int>(partitions);
    set_up(settings);
    prepare_broker(settings);
    return 0;
  });
}

}  // namespace waybill::cloud
