#include <algorithm>

#include "cloud/archive/contents.hpp"
#include "cloud/archive/record_lines.hpp"
#include "cloud/replay/commands.hpp"
#include "cloud/replay/letter_json.hpp"
#include "cloud/storage/kafka.hpp"
#include "shared/model/text.hpp"
#include "shared/runtime/log.hpp"
#include "shared/runtime/system.hpp"
#include "shared/wire/telemetry.hpp"
#include "shared/wire/transit.hpp"

namespace waybill::cloud {
namespace {

using namespace std::chrono_literals;

struct Arguments {
  std::vector<std::string> topics;
  Scope scope;
  std::string vehicle = "*";
  bool from_start = false;
  bool no_follow = false;
};

std::vector<std::string> full_names(const std::vector<std::string>& typed) {
  if (typed.empty()) return {topics::telemetry, topics::transit};
  std::vector<std::string> names;
  for (const std::string& word : typed) {
    const std::string name = lower_case(word);
    names.push_back(name.starts_with("waybill.") ? name : "waybill." + name);
    if (std::ranges::find(topics::all, names.back()) == topics::all.end()) {
      throw ConfigError("unknown topic " + quoted(word) +
                        "; the topics are telemetry, transit, dlq, raw, live and corrections");
    }
  }
  return names;
}

void print_batch(Batch& batch, const Origin& origin, const Arguments& arguments) {
  if (!arguments.scope.covers_source(batch.source)) return;
  if (arguments.vehicle != "*") {
    batch.records = {.readings = std::move(batch.records.readings)};
    std::erase_if(batch.records.readings, [&](const Reading& reading) {
      return !matches_glob(arguments.vehicle, reading.vehicle_id);
    });
  }
  print_records(batch, origin);
}

void print_letter(const DeadLetterRow& row, const Arguments& arguments) {
  if (!arguments.scope.covers_source(row.letter.source) ||
      !matches_glob(arguments.vehicle, row.letter.vehicle_id)) {
    return;
  }
  std::string line;
  JsonWriter json(line);
  write_fields(json.begin_object(), row);
  json.end_object();
  print_bytes(line + "\n");
}

std::optional<Error> print(const kafka::Message& message, const Arguments& arguments) {
  const auto provenance = read_provenance(message.headers);
  if (!provenance) return provenance.error();
  if (!arguments.scope.covers(*provenance)) return std::nullopt;

  const std::string& topic = message.partition.topic;
  if (topic == topics::telemetry) {
    auto telemetry = wire::decode_telemetry(message.value);
    if (!telemetry) return telemetry.error();
    const std::size_t count = telemetry->readings.size();
    for (std::size_t i = 0; i < count;) {
      const Duration after = telemetry->received_after(i);
      Batch batch{.source = telemetry->source};
      while (i < count && telemetry->received_after(i) == after) {
        batch.records.readings.push_back(std::move(telemetry->readings[i++]));
      }
      const Provenance came{provenance->gateway, provenance->received_at + after, provenance->pass};
      print_batch(batch, {came}, arguments);
    }
  } else if (topic == topics::transit) {
    auto transit = wire::decode_transit(message.value);
    if (!transit) return transit.error();
    Batch batch{.source = transit->source, .records = std::move(transit->records)};
    print_batch(batch, {*provenance}, arguments);
  } else if (topic == topics::dlq) {
    auto letter = wire::decode_dead_letter(message.value);
    if (!letter) return letter.error();
    print_letter({std::move(*letter), *provenance}, arguments);
  } else if (for_each_batch(message, arguments.scope, wire::RawCopies::skip,
                            [&](const Provenance& from, const wire::Parcel& parcel, Batch& batch) {
                              print_batch(batch, {from, parcel.run}, arguments);
                            }) > 0) {
    return Error{"this release cannot open all of it"};
  }
  return std::nullopt;
}

int tail(const Settings& settings, const Arguments& arguments) {
  const std::vector<std::string> topics = full_names(arguments.topics);
  kafka::Admin admin(settings.kafka);
  kafka::Cluster cluster = admin.describe();
  kafka::Positions next;
  kafka::Positions unread_to;
  for (const std::string& topic : topics) {
    for (int index = 0; index < cluster.topics[topic].partitions; ++index) {
      const kafka::Partition partition{topic, index};
      const auto [first, end] = admin.extent(partition);
      next[partition] = arguments.from_start || arguments.no_follow ? first : end;
      if (next[partition] < end) unread_to[partition] = end;
    }
  }
  // A group of its own, which commits nothing, gets every partition.
  kafka::Consumer consumer(settings.kafka, fmt::format("waybill.tail.{:x}", random_id()), topics,
                           [&](const std::vector<kafka::Partition>& partitions) {
                             kafka::Positions positions;
                             for (const auto& one : partitions) positions[one] = next[one];
                             return positions;
                           });
  if (!arguments.no_follow) log::info("following; Ctrl-C stops");
  while (!arguments.no_follow || !unread_to.empty()) {
    const auto message = consumer.poll(1s);
    if (!message) continue;
    const kafka::Partition& partition = message->partition;
    next[partition] = message->offset + 1;
    if (next[partition] >= unread_to[partition]) unread_to.erase(partition);
    if (const auto error = print(*message, arguments)) {
      log::warn("{} partition {} offset {}: {}", partition.topic, partition.index, message->offset,
                error->message);
    }
  }
  return 0;
}

}  // namespace

void define_tail(Command program) {
  const Command command = program.subcommand("tail", "Print Kafka's records as JSON Lines");
  auto& arguments = command.arguments<Arguments>();
  command.option(
      "topic", arguments.topics,
      "Any of telemetry, transit, dlq, raw, live, corrections; the first two by default");
  add_sender_options(command, arguments.scope);
  command.option("--vehicle", arguments.vehicle, "Only the vehicles that match this glob");
  command.flag("--from-start", arguments.from_start, "Begin with all that Kafka holds");
  command.flag("--no-follow", arguments.no_follow, "Print all that Kafka holds, and stop");
  action_with_settings(
      command, [&arguments](const Settings& settings) { return tail(settings, arguments); });
}

}  // namespace waybill::cloud
