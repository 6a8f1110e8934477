#include "cloud/admin/status.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "cloud/storage/kafka.hpp"
#include "cloud/storage/migrations.hpp"
#include "cloud/storage/topics.hpp"
#include "shared/model/json_writer.hpp"

namespace waybill::cloud {
namespace {

struct StatusArguments {
  bool json = false;
};

/// One stage's reading of one topic.
struct Progress {
  std::string stage;
  std::string topic;
  std::map<std::int32_t, kafka::Offset> next;  ///< By partition.
  std::int64_t lag = 0;
  bool running = true;
};

struct Status {
  std::vector<Progress> stages;
  std::vector<std::pair<std::string, std::int64_t>> counts;
  std::vector<std::string> problems;
};

void read_postgres(const std::string& url, Status& status) {
  pg::Connection db = open_database(url);
  for (const pg::Row row : db.execute(R"(
           SELECT stage, topic, partition, next_offset, lag, seen_at > now() - interval '10 seconds'
           FROM api.stage_lag ORDER BY stage, topic)")) {
    auto& stages = status.stages;
    if (stages.empty() || stages.back().stage != row[0].text() ||
        stages.back().topic != row[1].text()) {
      stages.push_back({row[0].string(), row[1].string()});
    }
    stages.back().next[static_cast<std::int32_t>(row[2].integer())] = row[3].integer();
    stages.back().lag += row[4].integer();
    stages.back().running &= row[5].flag();
  }

  const pg::Rows counts = db.execute(R"(
      SELECT count(*) AS gateways,
             count(*) FILTER (WHERE last_contact_at > now() - interval '10 minutes')
               AS gateways_in_contact,
             (SELECT coalesce(sum(buffered), 0) FROM ledger_summary JOIN gateways ON name = gateway_id
              WHERE revoked_at IS NULL) AS buffered_records,
             (SELECT count(*) FROM api.vehicles) AS vehicles,
             (SELECT count(*) FROM api.vehicles WHERE freshness = 'stale') AS stale_vehicles,
             (SELECT count(*) FROM dead_letters WHERE replayed_at IS NULL) AS dead_letters,
             (SELECT count(*) FROM stage_gaps WHERE closed_at IS NULL) AS gaps
      FROM api.gateways WHERE revoked_at IS NULL)");
  for (int column = 0; column < counts.columns(); ++column) {
    status.counts.emplace_back(counts.column_name(column), counts[0][column].integer());
  }
  if (status.counts.back().second > 0) {
    status.problems.emplace_back("records left Kafka unread; see `waybill audit`");
  }
}

/// A stage that has stopped does not know how far behind it is.
void measure_lag(const KafkaSettings& settings, Status& status) {
  kafka::Admin admin(settings, std::chrono::seconds(5));
  kafka::Cluster cluster = admin.describe();
  for (Progress& progress : status.stages) {
    std::int64_t lag = 0;
    for (int index = 0; index < cluster.topics[progress.topic].partitions; ++index) {
      const kafka::Extent extent = admin.extent({progress.topic, index});
      const auto next = progress.next.find(index);
      lag += extent.end -
             std::clamp(next == progress.next.end() ? 0 : next->second, extent.first, extent.end);
    }
    progress.lag = lag;
  }
}

/// Adds a row, with no partitions, for each topic of a stage that has never read it.
void add_unread_topics(std::vector<Progress>& stages) {
  using Reader = std::pair<const char*, const char*>;
  for (const Reader& reader :
       {Reader{"archive", topics::raw}, Reader{"archive", topics::corrections},
        Reader{"load", topics::telemetry}, Reader{"unpack", topics::raw},
        Reader{"window", topics::transit}}) {
    const auto is_known = [&](const Progress& progress) {
      return progress.stage == reader.first && progress.topic == reader.second;
    };
    if (std::ranges::none_of(stages, is_known)) {
      stages.push_back({.stage = reader.first, .topic = reader.second, .running = false});
    }
  }
}

/// Every pipeline needs unpack and load. Another stage that never ran is missed once it has work.
void name_stopped_stages(Status& status) {
  std::erase_if(status.stages, [](const Progress& progress) {
    return progress.next.empty() && progress.lag == 0 && progress.stage != "unpack" &&
           progress.stage != "load";
  });
  std::set<std::string> stopped;
  for (const Progress& progress : status.stages) {
    if (!progress.running) stopped.insert(progress.stage);
  }
  for (const std::string& stage : stopped) status.problems.push_back(stage + " is not running");
}

std::string to_json(const Status& status) {
  std::string text;
  JsonWriter json(text);
  json.begin_object().field("healthy", status.problems.empty()).key("problems").begin_array();
  for (const std::string& problem : status.problems) json.value(problem);
  json.end_array().key("stages").begin_array();
  for (const Progress& progress : status.stages) {
    json.begin_object()
        .field("stage", progress.stage)
        .field("topic", progress.topic)
        .field("partitions", progress.next.size())
        .field("lag", progress.lag)
        .field("running", progress.running)
        .end_object();
  }
  json.end_array();
  for (const auto& [name, count] : status.counts) json.field(name, count);
  json.end_object();
  return text + '\n';
}

std::string to_text(const Status& status) {
  constexpr const char* columns = "{:<8} {:<18} {:>10} {:>10}  {}\n";
  std::string text = fmt::format(columns, "stage", "topic", "partitions", "lag", "state");
  for (const auto& [stage, topic, next, lag, running] : status.stages) {
    text += fmt::format(columns, stage, topic, next.size(), lag, running ? "running" : "stopped");
  }
  text += '\n';
  for (auto [name, count] : status.counts) {
    std::ranges::replace(name, '_', ' ');
    text += fmt::format("{:<20} {}\n", name, count);
  }
  text += status.problems.empty() ? "\nHealthy.\n" : "\nProblems:\n";
  for (const std::string& problem : status.problems) text += "  " + problem + '\n';
  return text;
}

int show_status(const Settings& settings, const StatusArguments& arguments) {
  Status status;
  try {
    read_postgres(settings.postgres_url, status);
    add_unread_topics(status.stages);
  } catch (const pg::Error& error) {
    status.problems.emplace_back(error.what());
  }
  try {
    measure_lag(settings.kafka, status);
  } catch (const kafka::Error& error) {
    status.problems.emplace_back(error.what());
  }
  name_stopped_stages(status);
  fmt::print("{}", arguments.json ? to_json(status) : to_text(status));
  return status.problems.empty() ? 0 : 1;
}

}  // namespace

void define_status(Command program) {
  const Command command = program.subcommand("status", "Show each stage's lag, and any problems");
  auto& arguments = command.arguments<StatusArguments>();
  command.flag("--json", arguments.json, "Print JSON");
  action_with_settings(
      command, [&arguments](const Settings& settings) { return show_status(settings, arguments); });
}

}  // namespace waybill::cloud
