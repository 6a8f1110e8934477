#include "cloud/archive/registry.hpp"

#include <simdjson.h>

#include "cloud/archive/reader.hpp"
#include "shared/runtime/system.hpp"

namespace waybill::cloud {
namespace {

std::string hash_of(const kafka::Message& row) {
  return sha256_hex(row.partition.topic + row.value);
}

void for_each_row(ObjectStore& store, const std::function<void(kafka::Message&)>& visit) {
  ArchiveReader reader(store);
  reader.merge(list_objects(store, shelves::registry), visit);
  if (reader.damaged() > 0) {
    throw std::runtime_error(
        "the archive's registry is damaged, so it cannot tell what was refused; put back a sound "
        "copy of the object, or delete it to go on without its enrolments, rules and geofences");
  }
}

std::vector<std::string> texts_of(simdjson::dom::array array) {
  std::vector<std::string> texts;
  for (const std::string_view text : array) texts.emplace_back(text);
  return texts;
}

}  // namespace

// The rows of a damaged object count as missing, and so are written again.
RegistryCopier::RegistryCopier(ObjectStore& store) : store_(store) {
  ArchiveReader(store).merge(list_objects(store, shelves::registry),
                             [&](const kafka::Message& row) { archived_.insert(hash_of(row)); });
}

void RegistryCopier::copy(pg::Connection& db) {
  const std::string edition = db.execute("SELECT edition FROM registry_edition")[0][0].string();
  if (edition == edition_) return;
  const Time now = wall_clock();
  std::vector<kafka::Message> news;
  for (const pg::Row row : db.execute("SELECT kind, entry FROM registry")) {
    kafka::Message message{
        .partition = {row[0].string()}, .timestamp = now, .value = row[1].string()};
    if (!archived_.contains(hash_of(message))) news.push_back(std::move(message));
  }
  for (const Object& object : make_objects(news)) store_.put(object.name, object.bytes);
  for (const kafka::Message& message : news) archived_.insert(hash_of(message));
  edition_ = edition;
}

std::size_t restore_registry(ObjectStore& store, pg::Connection& db) {
  pg::Array kinds(pg::Type::text);
  pg::Array entries(pg::Type::text);
  for_each_row(store, [&](const kafka::Message& row) {
    kinds.text(row.partition.topic);
    entries.text(row.value);
  });
  return db.execute("SELECT restore_registry($1::text[], $2::text[])", {kinds, entries})[0][0]
      .integer();
}

EnrolmentHistory read_enrolment_history(ObjectStore& store) {
  EnrolmentHistory history;
  simdjson::dom::parser parser;
  for_each_row(store, [&](const kafka::Message& row) {
    if (row.partition.topic != "enrolments") return;
    const simdjson::dom::element entry = parser.parse(row.value);
    const auto time = [&](const char* key) {
      return entry[key].is_null() ? std::nullopt : parse_time(std::string_view(entry[key]));
    };
    history.add(std::string(std::string_view(entry["name"])), time("since").value_or(Time::min()),
                {true, texts_of(entry["vehicles"]), texts_of(entry["feeds"]), time("revoked_at")});
  });
  return history;
}

}  // namespace waybill::cloud
