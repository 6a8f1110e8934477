#include "cloud/settings/settings.hpp"

#include <cmath>
#include <set>

#include "cloud/api/api_settings.hpp"
#include "cloud/archive/archive_settings.hpp"
#include "cloud/detect/rules.hpp"
#include "cloud/enrolment/broker.hpp"
#include "cloud/lake/lake_settings.hpp"
#include "cloud/notify/notify_settings.hpp"
#include "cloud/storage/kafka.hpp"
#include "cloud/windows/window_settings.hpp"
#include "shared/model/text.hpp"
#include "shared/net/http.hpp"
#include "shared/wire/mqtt_topics.hpp"

namespace waybill::cloud {
namespace {

/// Reads the tables that other parts keep for themselves, one line each.
void check_other_tables(const Config& file) {
  read_broker_settings(file);
  read_window_settings(file);
  read_rules(file);
  read_lake_settings(file, LineageToken::skip);
  read_archive_settings(file);
  read_notify_settings(file, ChannelSecrets::skip);
  api::read_api_settings(file);
}

std::string read_postgres_url(const Config& postgres) {
  const Config in_place = postgres["url"];
  const auto secret = postgres.secret("url");
  if (secret && in_place) in_place.fail("give one of url, url_file and url_env");
  std::string url = secret ? *secret : in_place.text();
  if (const auto password = postgres.secret("password")) {
    if (url.find("://") == std::string::npos) postgres.fail("a password needs a postgresql:// URL");
    url += url.find('?') == std::string::npos ? '?' : '&';
    url += "password=" + net::url_encode(*password);
  }
  return url;
}

/// A dotted name without quotes is a nest of tables to TOML.
void read_client_settings(const Config& table, const std::string& prefix, KafkaSettings& kafka) {
  for (const Config& member : table.members()) {
    std::string key = lower_case(member.key());
    if (member.is_table()) {
      read_client_settings(member, prefix + key + ".", kafka);
      continue;
    }
    const bool is_secret = key.ends_with("_file") || key.ends_with("_env");
    if (is_secret) key.erase(key.rfind('_'));
    kafka.client[prefix + key] = is_secret ? table.secret(key).value_or("") : member.text();
    try {
      kafka::check_client_settings(kafka);
    } catch (const ConfigError& error) {
      member.fail(error.what());
    }
  }
}

KafkaSettings read_kafka(const Config& table) {
  KafkaSettings kafka;
  const Config brokers = table["brokers"];
  for (const std::string& broker : brokers.texts()) {
    kafka.brokers += (kafka.brokers.empty() ? "" : ",") + broker;
  }
  if (kafka.brokers.empty()) brokers.fail("name at least one broker, as \"host:port\"");
  if (const Config count = table["partitions"]) kafka.partitions = count.integer(1, max_partitions);
  if (const Config count = table["replication"]) kafka.replication = count.integer(1, 9);
  kafka.retention = table["retention"].duration_or(kafka.retention);
  if (kafka.retention < std::chrono::minutes(1)) {
    table["retention"].fail("must be a minute or more; give a unit, as in \"7d\"");
  }
  if (const Config client = table["client"]) read_client_settings(client, "", kafka);
  return kafka;
}

MqttSettings read_mqtt(const Config& table) {
  const std::string url = table["url"].text_or("");
  return {.url = url,
          .public_url = table["public_url"].text_or(url),
          .ca = table["ca"].path_or({}),
          .certificate = table["certificate"].path_or({}),
          .key = table["key"].path_or({}),
          .ca_key = table["ca_key"].path_or({}),
          .acl_file = table["acl_file"].path_or({})};
}

/// A number or a range such as `"0-31"`, or a list of them.
std::vector<unsigned> read_shards(const Config& setting) {
  const auto shard = [&](std::string_view text) {
    const double number = parse_number(text).value_or(-1);
    if (number < 0 || number >= wire::shard_count || number != std::floor(number)) {
      setting.fail(quoted(text) + " is not a shard: give numbers from 0 to 63, as in \"0-31\" or " +
                   "[0, \"8-15\"]");
    }
    return static_cast<unsigned>(number);
  };
  std::set<unsigned> shards;
  for (const std::string_view item : setting.texts()) {
    const std::size_t dash = item.find('-');
    const unsigned first = shard(item.substr(0, dash));
    const unsigned last = dash == std::string_view::npos ? first : shard(item.substr(dash + 1));
    if (last < first) setting.fail(quoted(item) + " runs backwards");
    for (unsigned number = first; number <= last; ++number) shards.insert(number);
  }
  if (setting && shards.empty()) setting.fail("is empty; leave it out for all shards");
  return {shards.begin(), shards.end()};
}

FreshnessSettings read_freshness(const Config& table) {
  const FreshnessSettings usual;
  return {.delayed_after = table["delayed_after"].duration_or(usual.delayed_after),
          .stale_after = table["stale_after"].duration_or(usual.stale_after)};
}

}  // namespace

Settings read_settings(const Config& file) {
  Settings settings{.file = file,
                    .postgres_url = read_postgres_url(file["postgres"]),
                    .kafka = read_kafka(file["kafka"]),
                    .mqtt = read_mqtt(file["mqtt"]),
                    .shards = read_shards(file["bridge"]["shards"]),
                    .freshness = read_freshness(file["freshness"])};
  check_other_tables(file);
  file.reject_unknown_keys();
  return settings;
}

void action_with_settings(Command command, std::function<int(const Settings&)> run) {
  auto& file = command.arguments<std::filesystem::path>();
  command.option("--config", file, "The waybill.toml that names the services")
      .from_environment("WAYBILL_CONFIG")
      .required();
  command.action([&file, run = std::move(run)] { return run(read_settings(Config::load(file))); });
}

}  // namespace waybill::cloud
