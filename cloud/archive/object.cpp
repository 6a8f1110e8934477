#include "cloud/archive/object.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "archive_generated.h"
#include "cloud/storage/topics.hpp"
#include "shared/model/text.hpp"
#include "shared/runtime/system.hpp"
#include "shared/wire/compression.hpp"

namespace waybill::cloud {
namespace {

constexpr std::uint16_t object_version = 1;
constexpr std::size_t hash_digits = 16;

using Filed = std::vector<std::pair<Time, const kafka::Message*>>;

std::string_view shelf_of(const kafka::Message& message) {
  if (message.partition.topic == topics::raw) return shelves::raw;
  return message.partition.topic == topics::corrections ? shelves::corrections : shelves::registry;
}

std::string ending_for(std::string_view bytes) {
  return "-" + sha256_hex(bytes).substr(0, hash_digits) + ".wba";
}

std::string encode(const Filed& records) {
  flatbuffers::FlatBufferBuilder builder;
  const auto list = wire::put_each(builder, records, [&](const auto& filed) {
    const kafka::Message& message = *filed.second;
    const auto headers = wire::put_each(builder, message.headers, [&](const auto& header) {
      const auto name = wire::put_bytes(builder, header.first);
      return fb::CreateArchivedHeader(builder, name, wire::put_bytes(builder, header.second));
    });
    const auto topic = builder.CreateSharedString(message.partition.topic);
    const auto key = wire::put_bytes(builder, message.key);
    const auto value = wire::put_bytes(builder, message.value);
    return fb::CreateArchivedRecord(builder, topic, message.partition.index, message.offset,
                                    unix_ms(message.timestamp), key, value, headers);
  });
  fb::FinishArchiveObjectBuffer(builder, fb::CreateArchiveObject(builder, object_version, list));
  std::string bytes;
  wire::append_frame(bytes, wire::view_of(builder), wire::Effort::fast);
  return bytes;
}

kafka::Message decode(const fb::ArchivedRecord& record, wire::Copier& copy) {
  kafka::Message message{.partition = {copy(record.topic()), record.partition()},
                         .offset = record.offset(),
                         .timestamp = from_unix_ms(record.timestamp_ms()),
                         .key = copy(record.key()),
                         .value = copy(record.value())};
  for (flatbuffers::uoffset_t i = 0; i < wire::size_of(record.headers()); ++i) {
    const fb::ArchivedHeader& header = *record.headers()->Get(i);
    message.headers.emplace_back(copy(header.name()), copy(header.value()));
  }
  return message;
}

}  // namespace

Time filing_time(const kafka::Message& message) {
  if (message.partition.topic == topics::raw) {
    if (const auto provenance = read_provenance(message.headers)) return provenance->received_at;
  }
  return is_printable(message.timestamp) ? message.timestamp : Time{};
}

std::vector<Object> make_objects(std::span<const kafka::Message> messages) {
  std::map<std::pair<std::string_view, Time>, Filed> hours;
  for (const kafka::Message& message : messages) {
    const Time time = filing_time(message);
    hours[{shelf_of(message), std::chrono::floor<std::chrono::hours>(time)}].emplace_back(time,
                                                                                          &message);
  }
  std::vector<Object> objects;
  for (auto& [place, records] : hours) {
    std::ranges::sort(records);  // Within an instant, as they came.
    std::string bytes = encode(records);
    objects.push_back(
        {name_at(place.first, records.front().first) + ending_for(bytes), std::move(bytes)});
  }
  return objects;
}

Result<std::vector<kafka::Message>> open_object(std::string_view name, std::string_view bytes) {
  if (!name.ends_with(ending_for(bytes))) {
    return Error{"it is damaged: its bytes do not have the hash in its name"};
  }
  const Error unknown{"it is not an archive object that this release reads"};
  const auto unpacked = wire::decompress(bytes, max_object_bytes);
  if (!unpacked) return unknown;
  const auto* object = unpacked->root<fb::ArchiveObject>(fb::ArchiveObjectIdentifier());
  if (object == nullptr || object->records() == nullptr) return unknown;
  if (object->version() > object_version) {
    return Error{fmt::format("it is of version {}, and this release reads up to {}",
                             object->version(), object_version)};
  }
  wire::Copier copy(2 * unpacked->size());  // Records share their topic's name.
  std::vector<kafka::Message> messages;
  for (const fb::ArchivedRecord* record : *object->records()) {
    messages.push_back(decode(*record, copy));
  }
  if (copy.overdrawn()) return unknown;
  return messages;
}

std::optional<Time> start_of_object(std::string_view name) {
  const std::string_view shelf = name.substr(0, name.find('/'));
  const std::string_view rest = name.substr(shelf.size());
  constexpr std::string_view example = "/2027-01-02/07/073012.345-0123456789abcdef.wba";
  if (rest.size() != example.size() || !rest.ends_with(".wba") || !is_plain_name(shelf) ||
      !is_plain_name(rest.substr(15))) {
    return std::nullopt;
  }
  const auto time = parse_time(fmt::format("{}T{}:{}:{}Z", rest.substr(1, 10), rest.substr(15, 2),
                                           rest.substr(17, 2), rest.substr(19, 6)));
  return time && name.starts_with(name_at(shelf, *time)) ? time : std::nullopt;
}

std::string name_at(std::string_view shelf, Time time) {
  const std::string text = format_time(time);
  return fmt::format("{0}/{1}/{2}/{2}{3}{4}", shelf, text.substr(0, 10), text.substr(11, 2),
                     text.substr(14, 2), text.substr(17, 6));
}

}  // namespace waybill::cloud
