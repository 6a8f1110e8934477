#include "cloud/archive/reader.hpp"

#include <map>

#include "shared/runtime/log.hpp"

namespace waybill::cloud {

std::vector<std::string> list_objects(ObjectStore& store, const char* shelf,
                                      std::optional<Time> from, std::optional<Time> to) {
  const Time first_hour = std::chrono::floor<std::chrono::hours>(from.value_or(Time{}));
  std::vector<std::string> names =
      store.list(shelf, from ? name_at(shelf, first_hour) : std::string(shelf) + "/",
                 to ? name_at(shelf, *to) : std::string(shelf) + "/~");
  std::erase_if(names, [](const std::string& name) { return !start_of_object(name); });
  return names;
}

std::vector<std::string> list_shipments(ObjectStore& store, const Scope& scope) {
  return list_objects(store, shelves::raw, scope.from, scope.to);
}

std::vector<std::string> list_corrections(ObjectStore& store, const Scope& scope) {
  return list_objects(store, shelves::corrections, scope.from);
}

std::vector<kafka::Message> ArchiveReader::open(const std::string& name) {
  auto messages = open_object(name, store_.get(name));
  ++opened_;
  if (messages) return std::move(*messages);
  ++damaged_;
  log::error("{} is left out: {}", name, messages.error().message);
  return {};
}

void ArchiveReader::merge(const std::vector<std::string>& names,
                          const std::function<void(kafka::Message&)>& visit) {
  std::multimap<Time, kafka::Message> waiting;
  const auto visit_until = [&](Time end) {
    while (!waiting.empty() && waiting.begin()->first <= end) {
      visit(waiting.extract(waiting.begin()).mapped());
    }
  };
  for (const std::string& name : names) {
    visit_until(start_of_object(name).value_or(Time::min()));
    for (kafka::Message& message : open(name)) {
      const Time time = filing_time(message);
      waiting.emplace_hint(waiting.end(), time, std::move(message));
    }
  }
  visit_until(Time::max());
}

}  // namespace waybill::cloud
